package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/batch"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/report"
	"github.com/compactd/compactd/internal/saved"
)

type compactCommand struct {
	Job     jobFlags      `embed:""`
	Output  outputFlags   `embed:""`
	As      asFlags       `embed:""`
	HTML    string        `name:"html" placeholder:"FILE" help:"Write a page that shows the handoff, the stubs and what happened to each message."`
	Timeout time.Duration `default:"15m" help:"How long to wait for each result."`
	Store   storeFlags    `embed:""`
	Server  serverFlags   `embed:""`
	LLM     cli.LLMFlags  `embed:"" group:"Summarizer, without --nats"`
}

func (c *compactCommand) Run(ctx context.Context, streams cli.Streams) error {
	request, err := c.Job.request(streams)
	if err != nil {
		return err
	}
	if err := c.As.check(c.Output.Out); err != nil {
		return err
	}
	if c.As.isSession() {
		request = batch.ForSession(request)
	}
	settings := batch.StampOf(request, c.LLM.Model)
	request.Options.Explain = c.HTML != ""
	inputs := c.Server.inputs(c.Job.File, c.Job.Todos)
	if err := protect(streams, inputs, cmp.Or(c.Output.Out, standard), c.Output.Report, c.HTML); err != nil {
		return err
	}
	file, session, err := c.read(streams)
	if err != nil {
		return err
	}
	if c.As.InPlace && session.Stamp().Settings == settings {
		return alreadyDone(session.Stamp(), streams)
	}
	if len(file.Transcripts) > 1 && (request.Todos != nil || request.ReportedTokens != 0) {
		return cli.Usagef("%s holds %d sessions, and --todos and --reported-tokens describe one",
			c.Job.File, len(file.Transcripts))
	}
	inProcess := &localOptions{llm: &c.LLM, store: c.Store, persistent: request.Options.Archive, inMemory: true}
	s, err := c.Server.open(ctx, streams, inProcess)
	if err != nil {
		return err
	}
	defer s.close()
	ctx = s.whileUp(ctx)

	var results []*client.Result
	var compactions []report.Compaction
	for i, transcript := range file.Transcripts {
		name := c.Job.File
		if len(file.Transcripts) > 1 {
			name = fmt.Sprintf("%s, session %d", name, i+1)
			streams.Say("\n%s", name)
			if c.Job.Job != "" {
				request.JobID = fmt.Sprintf("%s-%d", c.Job.Job, i+1)
			}
		}
		request.Transcript = transcript
		result, err := c.compact(ctx, s, request)
		if result != nil {
			results = append(results, result)
		}
		if err != nil {
			return withExitCode(errors.Join(fmt.Errorf("%s: %w", name, err), c.Output.report(results, streams)))
		}
		compactions = append(compactions, report.Compaction{Request: request, Result: result})
		c.Output.print(streams, result)
	}
	pageErr := writePage(c.HTML, filepath.Base(c.Job.File), compactions, streams)
	if session != nil {
		return errors.Join(pageErr, c.writeSession(session, results[0], settings, streams))
	}
	return errors.Join(pageErr, c.Output.write(results, file.Output, streams))
}

// read returns the input, and with --as session the session that it is.
func (c *compactCommand) read(streams cli.Streams) (*saved.File, *saved.Session, error) {
	if !c.As.isSession() {
		file, err := readSaved(c.Job.File, streams)
		return file, nil, err
	}
	session, err := c.As.readSession(c.Job.File, streams)
	if err != nil {
		return nil, nil, err
	}
	return session.File, session, nil
}

// writePage writes the page of --html, if that was given.
func writePage(path, title string, compactions []report.Compaction, streams cli.Streams) error {
	if path == "" {
		return nil
	}
	page, err := report.HTML(title, compactions)
	if err != nil {
		return err
	}
	return writeFile(path, page, streams)
}

func (c *compactCommand) compact(ctx context.Context, s *session, request client.Request) (*client.Result, error) {
	late := fmt.Errorf("no result after %s; check that a worker is running, or raise --timeout", c.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, late)
	defer cancel()
	return s.Compact(ctx, request)
}
