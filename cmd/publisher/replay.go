package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/offline"
	"github.com/compactd/compactd/internal/tokens"
)

type replayCommand struct {
	File   string      `arg:"" help:"The transcript or saved session, or - for standard input."`
	Policy policyFlags `embed:""`
	Budget *int        `placeholder:"N" help:"Play a program that publishes its own events: compact above this many tokens, down to the threshold. Without it, the cuts are the gateway's."`
	Cache  string      `enum:"auto,5m,1h" default:"auto" help:"The lifetime of the provider's cache: 5m, with writes at 1.25 times the input price, or 1h, at 2. With auto it is 1h if the session's marks or usage show that, and otherwise 5m, or 30 minutes for Codex."`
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
		return playEach(ctx, c, streams, offline.Compare, c.printComparison)
	}
	return playEach(ctx, c, streams, offline.Replay, c.printReplay)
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
	play func(context.Context, client.Request, offline.Setting) (Report, error), show func(*table, Report),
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
	setting := offline.Setting{Budget: budget, SmallestPrompt: file.SmallestPrompt()}
	if c.Cache == "5m" {
		setting.Cache = 5 * time.Minute
	} else if c.Cache == "1h" || file.UsesHourCache() {
		setting.Cache = time.Hour
	}
	for i, transcript := range file.Transcripts {
		setting.Times = file.Times(i)
		request.Transcript = transcript
		report, err := play(ctx, request, setting)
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

func (c *replayCommand) printReplay(table *table, r offline.Replayed) {
	table.line("turns\t%s", notes.Count(r.Turns))
	table.line("compactions\t%s", notes.Count(r.Compactions))
	table.line("fewest turns between\t%s", fewestTurns(r))
	table.line("LLM calls needed\t%s\t(about %s tokens)", notes.Count(r.LLMCalls), notes.Count(r.LLMTokens))
	table.line("peak tokens\t%s\t(%s uncompacted)", notes.Count(r.Peak), notes.Count(r.UncompactedPeak))
	table.line("mean tokens\t%s\t(%s uncompacted)", notes.Count(r.Mean), notes.Count(r.UncompactedMean))
	table.line("cost with caching\t%s\t(of never compacting; %s with the LLM calls)",
		relativeCost(r, 0), relativeCost(r, r.SummaryCost))
	if r.IdleCuts > 0 {
		table.line("cuts made early, after a pause\t%s\t(%s without them)",
			notes.Count(r.IdleCuts), relativeCost(r, r.SummaryCost+r.IdleSaving))
	}
	table.line("compactions that missed the threshold\t%s", notes.Count(r.TurnsOver))
	table.line("turns over budget\t%s", notes.Count(r.TurnsOverBudget))
	c.printAssumptions(table, r)
}

func (c *replayCommand) printComparison(table *table, comparison offline.Comparison) {
	first := comparison.Replays[0]
	table.line("%s turns, and a peak of %s tokens uncompacted.\n",
		notes.Count(first.Turns), notes.Count(first.UncompactedPeak))
	table.line("threshold\tcuts\tfewest turns between\tsummaries\tmean tokens\tturns over\tcost")
	for _, r := range comparison.Replays {
		table.line("%s", strings.Join([]string{
			notes.Count(r.Threshold), notes.Count(r.Compactions), fewestTurns(r), notes.Count(r.LLMCalls),
			notes.Count(r.Mean), notes.Count(r.TurnsOverBudget), relativeCost(r, r.SummaryCost),
		}, "\t"))
	}
	c.printAssumptions(table, first)
	switch threshold := comparison.Recommended; {
	case threshold == 0:
		table.line("\nNo recommendation. %s", comparison.Rule)
	case c.Budget != nil:
		table.line("\nRecommended: --threshold %d --budget %d\n%s", threshold, *c.Budget, comparison.Rule)
	default:
		table.line("\nRecommended: %s. %s\n\n  gateway run --threshold %d -- AGENT",
			notes.Count(threshold), comparison.Rule, threshold)
	}
}

func (c *replayCommand) printAssumptions(table *table, r offline.Replayed) {
	lifetime := time.Duration(r.CacheSeconds) * time.Second
	table.line("\nCost is that of prompts and summaries, against never compacting. A cache read is %v and a write %v.",
		tokens.CacheReadPrice, offline.CacheWrite(lifetime))
	if r.TimedTurns == 0 {
		table.line("The session has no times, so the cache never expires.")
	} else {
		table.line("The cache lasts %v minutes, and had expired before %s of the turns.",
			lifetime.Minutes(), notes.Count(r.ExpiredTurns))
	}
	switch {
	case c.Policy.OverheadTokens > 0:
	case r.Overhead > 0:
		table.line("Prompts include %s tokens that the provider counted and the file lacks, such as the tools.",
			notes.Count(r.Overhead))
	default:
		table.line("If the file lacks the system prompt or the tools, give their size with --overhead-tokens.")
	}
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
