package main

import (
	"context"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/offline"
)

type replayCommand struct {
	File   string      `arg:"" help:"The transcript or saved session, or - for standard input."`
	Policy policyFlags `embed:""`
	JSON   bool        `help:"Print JSON; an array for an export of several sessions."`
}

func (c *replayCommand) Run(ctx context.Context, streams cli.Streams) error {
	if err := protect(streams, []string{c.File}, standard); err != nil {
		return err
	}
	request, err := c.Policy.request()
	if err != nil {
		return err
	}
	file, err := readSaved(c.File, streams)
	if err != nil {
		return err
	}
	var replays []offline.Replayed
	for _, transcript := range file.Transcripts {
		request.Transcript = transcript
		r, err := offline.Replay(ctx, request)
		if err != nil {
			return cli.Usagef("%s: %w", c.File, err)
		}
		replays = append(replays, r)
	}
	if c.JSON {
		return writeJSON("", oneOrAll(replays), streams)
	}
	table := newTable(streams.Out, 0)
	for i, r := range replays {
		if i > 0 {
			table.line("")
		}
		printReplay(table, r)
	}
	return table.flush()
}

func printReplay(table *table, r offline.Replayed) {
	table.line("turns\t%s", notes.Count(r.Turns))
	table.line("compactions\t%s", notes.Count(r.Compactions))
	table.line("LLM calls needed\t%s\t(about %s tokens)", notes.Count(r.LLMCalls), notes.Count(r.LLMTokens))
	table.line("peak tokens\t%s\t(%s uncompacted)", notes.Count(r.Peak), notes.Count(r.UncompactedPeak))
	table.line("mean tokens\t%s\t(%s uncompacted)", notes.Count(r.Mean), notes.Count(r.UncompactedMean))
	table.line("turns over threshold\t%s", notes.Count(r.TurnsOver))
}
