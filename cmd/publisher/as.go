package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/atomicfile"
	"github.com/compactd/compactd/internal/batch"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/saved"
)

// asFlags say what a saved session comes out as.
type asFlags struct {
	As      string        `env:"-" enum:"request,session" default:"request" help:"What a saved session comes out as: request, the body that its agent would send; or session, a file that Claude Code, Codex or pi can resume."`
	InPlace bool          `env:"-" help:"With --as session, append the compaction to the session's own file."`
	MinIdle time.Duration `default:"1m" help:"With --in-place, skip a session that was written less than this long ago."`
}

func (f *asFlags) isSession() bool { return f.As == "session" }

// check takes the value of --out.
func (f *asFlags) check(out string) error {
	switch {
	case f.InPlace && !f.isSession():
		return cli.Usagef("--in-place needs --as session, since no agent can resume from a request body")
	case f.InPlace && out != "":
		return cli.Usagef("--in-place writes to the input, so it takes no --out")
	}
	return nil
}

// readSession is [readSaved] for --as session.
func (f *asFlags) readSession(path string, streams cli.Streams) (*saved.Session, error) {
	if f.InPlace {
		if path == standard {
			return nil, cli.Usagef("--in-place needs a file, not standard input")
		}
		if err := atomicfile.FinishAppend(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if err := batch.CheckIdle(path, f.MinIdle); err != nil {
			return nil, unreadSession(path, err)
		}
	}
	data, err := readFile(path, streams)
	if err != nil {
		return nil, unreadSession(path, err)
	}
	session, err := saved.ParseSession(data)
	if err != nil {
		return nil, unreadSession(path, err)
	}
	for _, note := range session.Notes {
		streams.Say("%s", note)
	}
	return session, nil
}

// unreadSession blames the input, unless a later try may succeed.
func unreadSession(path string, err error) error {
	if errors.Is(err, saved.ErrBusy) {
		return fmt.Errorf("%s: %w", path, err)
	}
	return cli.Usagef("%s: %w", path, err)
}

// writeSession appends a result to the session's own file, or writes the two to the output.
func (c *compactCommand) writeSession(
	session *saved.Session, result *client.Result, settings string, streams cli.Streams,
) error {
	addition, err := session.Addition(saved.Compaction{
		Stamp:      saved.Stamp{Settings: settings, Over: !result.Fits()},
		Transcript: result.Transcript,
		Tokens:     result.TokensAfter,
	})
	switch {
	case err != nil:
	case c.As.InPlace && batch.SummaryFailed(result):
		err = batch.ErrNoSummary
	case c.As.InPlace:
		err = batch.AppendInPlace(c.Job.File, session, addition)
	default:
		err = writeFile(c.Output.Out, slices.Concat(session.Data, addition), streams)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", c.Job.File, err)
	}
	return c.Output.finish([]*client.Result{result}, err, streams)
}

// alreadyDone ends a command whose session has this compaction already, with the exit code of the run that made it.
func alreadyDone(stamp saved.Stamp, streams cli.Streams) error {
	streams.Say("The session already ends with a compaction with these settings.")
	if stamp.Over {
		return cli.WithCode(cli.ExitOverThreshold, errors.New("it is still above the threshold"))
	}
	return nil
}
