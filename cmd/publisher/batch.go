package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/batch"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
)

type batchCommand struct {
	Dir           string      `arg:"" help:"The folder of transcripts or saved sessions."`
	Out           string      `placeholder:"DIR" help:"Where the outputs go, each under its relative path. It is required, except with --in-place."`
	As            asFlags     `embed:""`
	Policy        policyFlags `embed:""`
	InFlight      uint16      `default:"64" help:"Files in flight at once."`
	MaxLLMTokens  uint        `name:"max-llm-tokens" placeholder:"N" help:"Leave the files whose summaries would take this run past N tokens."`
	FromOriginals bool        `help:"Restore each archived file first, so that no summary is made of a summary."`
	Detach        bool        `xor:"mode" help:"Submit and leave. Run again without it to collect."`
	DryRun        bool        `xor:"mode" help:"Say how many files would need the LLM and what that would cost. Nothing is sent or written."`
	Cancel        bool        `xor:"mode" help:"Withdraw the queued jobs of a detached run. It needs the workers' permissions."`
	BatchID       string      `placeholder:"ID" help:"For finding the jobs in traces. The default is random."`

	Store  storeFlags   `embed:""`
	Server serverFlags  `embed:""`
	LLM    cli.LLMFlags `embed:"" group:"Summarizer, without --nats"`
}

func (c *batchCommand) Run(ctx context.Context, streams cli.Streams) error {
	request, err := c.Policy.request()
	if err != nil {
		return err
	}
	if err := c.As.check(c.Out); err != nil {
		return err
	}
	if c.Out == "" && !c.As.InPlace {
		return cli.Usagef("say where the outputs go: --out DIR, or --as session --in-place")
	}
	request.BatchID = cmp.Or(c.BatchID, rand.Text()[:12])
	bar := newProgress(streams)
	config := batch.Config{
		Dir:          c.Dir,
		Out:          c.Out,
		AsSession:    c.As.isSession(),
		InPlace:      c.As.InPlace,
		MinIdle:      c.As.MinIdle,
		Request:      request,
		InFlight:     int(c.InFlight),
		MaxLLMTokens: int(c.MaxLLMTokens),
		Report:       bar.report,
	}
	if c.Server.NATS.URL == "" {
		config.Model = c.LLM.Model
	}
	inProcess := &localOptions{llm: &c.LLM, store: c.Store, persistent: request.Options.Archive || c.FromOriginals}
	switch {
	case c.DryRun:
		config.Mode = batch.DryRun
	case c.Detach:
		config.Mode = batch.Detach
		inProcess = nil
	case c.Cancel:
		config.Mode = batch.Cancel
		inProcess = nil
	}
	config.FromOriginals = c.FromOriginals
	if !c.DryRun || c.FromOriginals {
		s, err := c.Server.open(ctx, streams, inProcess)
		if err != nil {
			return err
		}
		defer s.close()
		ctx = s.whileUp(ctx)
		config.Log = s.log
		config.Client = s.Client
		config.Withdraw = func(ctx context.Context, id string) error {
			return s.store.Withdraw(ctx, events.Job{Tenant: c.Server.Tenant, ID: id}, events.Batch)
		}
	}

	tally, err := batch.Run(ctx, config)
	bar.clear()
	if errors.Is(err, batch.ErrUsage) {
		return cli.WithCode(cli.ExitUsage, err)
	}
	c.print(streams, tally, request.BatchID)
	if tally.Bodies > 0 {
		streams.Say("\nThe output of a saved session is a request body, not a session that its agent can resume. " +
			"For Claude Code, Codex and pi, pass --as session.")
	}
	return batchError(tally, err)
}

func (c *batchCommand) print(streams cli.Streams, t batch.Tally, batchID string) {
	table := newTable(streams.Err, 29)
	defer func() { _ = table.flush() }() // there is nowhere to report that standard error failed
	row := func(label string, n int) { table.line("%s\t%s", label, notes.Count(n)) }
	table.line("")
	for _, label := range slices.Sorted(maps.Keys(t.Files)) {
		row(label, t.Files[label])
	}
	if t.Ended < t.Total {
		row("not reached", t.Total-t.Ended)
	}
	if t.Ignored > 0 {
		row("ignored (other extensions)", t.Ignored)
	}
	switch {
	case c.DryRun:
		row("LLM tokens, about", t.LLMTokens)
		return
	case !c.Detach && !c.Cancel:
		row("tokens saved", t.TokensSaved)
		row("LLM calls made", t.LLMCalls)
		row("LLM calls avoided", t.LLMAvoided)
		row("LLM tokens spent", t.LLMTokens)
	}
	table.line("batch id\t%s", batchID)
}

// batchError turns how a run ended into the error that sets the exit code.
func batchError(t batch.Tally, stopped error) error {
	switch failed := t.Files[string(client.StatusFailed)]; {
	case errors.Is(stopped, context.Canceled):
		return errors.New("cancelled; run the same command again to do what is left")
	case stopped != nil:
		return stopped
	case failed > 0:
		return fmt.Errorf("%d of %d files failed", failed, t.Total)
	case t.Files[batch.OverCap] > 0:
		return errors.New("the cap on LLM tokens left some files undone; run again to go on")
	case t.StillOver > 0:
		over := fmt.Errorf("%d outputs are still above the threshold; publisher compact on one says why", t.StillOver)
		return cli.WithCode(cli.ExitOverThreshold, over)
	}
	return nil
}
