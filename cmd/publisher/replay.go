package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/offline"
)

type replayCommand struct {
	File   string      `arg:"" help:"The transcript or saved session, or - for standard input."`
	Policy policyFlags `embed:""`
	Budget *int        `placeholder:"N" help:"Compact when the prompt is above this many tokens, down to the threshold. The default is the threshold. With no --threshold, several are compared."`
	JSON   bool        `help:"Print JSON; an array for an export of several sessions."`

	threshold *kong.Flag
}

// BeforeReset is called by the parser. It makes --threshold optional, which the other commands require.
func (c *replayCommand) BeforeReset(path *kong.Path) error {
	for _, flag := range path.Command.Flags {
		if flag.Name == "threshold" {
			flag.Required = false
			flag.Help += " Leave it out to compare several."
			c.threshold = flag
			return nil
		}
	}
	return errors.New("replay has no --threshold flag; report this as a bug")
}

func (c *replayCommand) Run(ctx context.Context, streams cli.Streams) error {
	if err := protect(streams, []string{c.File}, standard); err != nil {
		return err
	}
	if !c.threshold.Set {
		return playEach(ctx, c, streams, offline.Compare, printComparison)
	}
	return playEach(ctx, c, streams, offline.Replay, printReplay)
}

// settings returns the request to play with, and the budget or 0.
func (c *replayCommand) settings() (request client.Request, budget int, err error) {
	policy := c.Policy
	if !c.threshold.Set {
		policy.Threshold = 1 // the comparison chooses its own
	}
	request, err = policy.request()
	switch {
	case err != nil:
		return request, 0, err
	case !c.threshold.Set && policy.Target != nil:
		return request, 0, cli.Usagef("--target needs --threshold; leave both out to compare several thresholds")
	case c.Budget == nil:
		return request, 0, nil
	case *c.Budget <= 0:
		return request, 0, cli.Usagef("--budget is %d; it must be a positive number of tokens", *c.Budget)
	case *c.Budget < policy.Threshold:
		return request, 0, cli.Usagef("--budget %d is below --threshold %d; raise it, or lower the threshold",
			*c.Budget, policy.Threshold)
	}
	return request, *c.Budget, nil
}

// playEach plays every session in the command's file, and prints the reports.
func playEach[Report any](
	ctx context.Context, c *replayCommand, streams cli.Streams,
	play func(context.Context, client.Request, int) (Report, error), show func(*table, Report),
) error {
	request, budget, err := c.settings()
	if err != nil {
		return err
	}
	file, err := readSaved(c.File, streams)
	if err != nil {
		return err
	}
	var reports []Report
	for _, transcript := range file.Transcripts {
		request.Transcript = transcript
		report, err := play(ctx, request, budget)
		if err != nil {
			return cli.Usagef("%s: %w", c.File, err)
		}
		reports = append(reports, report)
	}
	if c.JSON {
		return writeJSON("", oneOrAll(reports), streams)
	}
	table := newTable(streams.Out, 0)
	for i, report := range reports {
		if i > 0 {
			table.line("")
		}
		show(table, report)
	}
	return table.flush()
}

func printReplay(table *table, r offline.Replayed) {
	table.line("turns\t%s", notes.Count(r.Turns))
	table.line("compactions\t%s", notes.Count(r.Compactions))
	table.line("fewest turns between\t%s", fewestTurns(r))
	table.line("LLM calls needed\t%s\t(about %s tokens)", notes.Count(r.LLMCalls), notes.Count(r.LLMTokens))
	table.line("peak tokens\t%s\t(%s uncompacted)", notes.Count(r.Peak), notes.Count(r.UncompactedPeak))
	table.line("mean tokens\t%s\t(%s uncompacted)", notes.Count(r.Mean), notes.Count(r.UncompactedMean))
	table.line("cost with caching\t%s\t(of never compacting; %s with the LLM calls)",
		relativeCost(r, 0), relativeCost(r, r.LLMTokens))
	table.line("compactions that missed the threshold\t%s", notes.Count(r.TurnsOver))
	if r.Budget != r.Threshold {
		table.line("turns over budget\t%s", notes.Count(r.TurnsOverBudget))
	}
}

func printComparison(table *table, c offline.Comparison) {
	first := c.Replays[0]
	table.line("%s turns, and a peak of %s tokens uncompacted.\n",
		notes.Count(first.Turns), notes.Count(first.UncompactedPeak))
	table.line("threshold\tcompactions\tfewest turns between\tLLM calls\tmean tokens\tturns over\tcost\twith LLM calls")
	for _, r := range c.Replays {
		table.line("%s", strings.Join([]string{
			notes.Count(r.Threshold), notes.Count(r.Compactions), fewestTurns(r), notes.Count(r.LLMCalls),
			notes.Count(r.Mean), notes.Count(r.TurnsOverBudget), relativeCost(r, 0), relativeCost(r, r.LLMTokens),
		}, "\t"))
	}
	table.line("\nCost is against never compacting, with a cache read at %v and a write at %v.",
		offline.CacheRead, offline.CacheWrite)
	if c.Recommended == 0 {
		table.line("No recommendation. %s", c.Rule)
		return
	}
	flags := fmt.Sprintf("--threshold %d", c.Recommended)
	if first.Budget != first.Threshold {
		flags += fmt.Sprintf(" --budget %d", first.Budget)
	}
	table.line("Recommended: %s\n%s", flags, c.Rule)
}

func fewestTurns(r offline.Replayed) string {
	if r.FewestTurnsBetween == nil {
		return "-"
	}
	return notes.Count(*r.FewestTurnsBetween)
}

// relativeCost is a replay's cost, and so many tokens more, as a share of never compacting.
func relativeCost(r offline.Replayed, more int) string {
	if r.UncompactedCost == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(r.Cost+more)/float64(r.UncompactedCost))
}
