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
	table := newTable(streams.Out, 23)
	for i, r := range replays {
		if i > 0 {
			table.line("")
		}
		printReplay(table, r)
	}
	return table.flush()
}

func printReplay(table *table, r offline.Replayed) {
	row := func(label string, n int, note string) {
		table.line("%s\t%10s%s", label, notes.Count(n), note)
	}
	row("turns", r.Turns, "")
	row("compactions", r.Compactions, "")
	row("LLM calls needed", r.LLMCalls, "  (about "+notes.Count(r.LLMTokens)+" tokens)")
	row("peak tokens", r.Peak, "  ("+notes.Count(r.UncompactedPeak)+" uncompacted)")
	row("mean tokens", r.Mean, "  ("+notes.Count(r.UncompactedMean)+" uncompacted)")
	row("turns over threshold", r.TurnsOver, "")
}
