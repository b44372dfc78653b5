package offline

import (
	"cmp"
	"context"
	"math"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Replayed is how a session would have gone with compaction.
type Replayed struct {
	// Threshold is what each event carried, and Budget the size above which one was sent.
	Threshold int `json:"threshold"`
	Budget    int `json:"budget"`
	// Turns counts the requests to the agent's model. Peak and Mean are their sizes in tokens.
	Turns int `json:"turns"`
	Peak  int `json:"peak_tokens"`
	Mean  int `json:"mean_tokens"`
	// UncompactedPeak and UncompactedMean are the same with no compaction.
	UncompactedPeak int `json:"uncompacted_peak_tokens"`
	UncompactedMean int `json:"uncompacted_mean_tokens"`
	Compactions     int `json:"compactions"`
	// FewestTurnsBetween is nil unless there were two compactions or more.
	FewestTurnsBetween *int `json:"fewest_turns_between_compactions"`
	LLMCalls           int  `json:"llm_calls_needed"`
	LLMTokens          int  `json:"llm_tokens"`
	// TurnsOver counts the compactions that could not reach the threshold,
	// and TurnsOverBudget the requests that were sent above the budget.
	TurnsOver       int `json:"turns_over_threshold"`
	TurnsOverBudget int `json:"turns_over_budget"`
	// Cost is the price of all requests under prompt caching, where an uncached token costs 1. It leaves out LLMTokens.
	Cost            int `json:"cached_cost"`
	UncompactedCost int `json:"uncompacted_cached_cost"`
}

// Replay plays a session turn by turn, and compacts it whenever the prompt is above the budget.
// A budget of 0 is the request's threshold. A digest stands in for each summary.
func Replay(ctx context.Context, request client.Request, budget int) (Replayed, error) {
	whole, err := transcript.Parse(request.Transcript, transcript.Format(request.Format))
	if err != nil {
		return Replayed{}, err
	}
	whole.Measure()
	request.Format = string(whole.Format)
	request.Options.Fallback = client.FallbackDigest

	p := player{whole: whole, request: request, system: whole.System()}
	p.report = Replayed{Threshold: request.Threshold, Budget: cmp.Or(budget, request.Threshold)}
	// Prompts start as what lies outside the messages, such as the system prompt and the tools.
	outside := whole.Tokens() + request.OverheadTokens - rowTokens(whole.Rows)
	p.compacted.size = outside
	p.uncompacted.size = outside
	for i, raw := range transcript.RawRows(whole.Rows) {
		p.add(raw, whole.Rows[i].Tokens())
		if !promptsModel(whole.Rows, i) {
			continue
		}
		if p.compacted.size > p.report.Budget {
			if err := p.compact(ctx); err != nil {
				return Replayed{}, err
			}
		}
		p.send()
	}
	return p.finish(), nil
}

// promptsModel reports whether the agent called its model after a row.
func promptsModel(rows []*transcript.Row, i int) bool {
	return rows[i].Role != transcript.RoleAssistant && (i+1 == len(rows) || rows[i+1].Role == transcript.RoleAssistant)
}

// player is an agent in the middle of a replay.
type player struct {
	whole   *transcript.Transcript
	request client.Request
	report  Replayed

	// rows and system are its history. The first sentRows of the rows were in its last request.
	rows     []rawjson.Value
	system   rawjson.Value
	sentRows int
	// lastCompaction is the turn at which the history last shrank.
	lastCompaction         int
	compacted, uncompacted bill
}

func (p *player) add(row rawjson.Value, tokens int) {
	p.rows = append(p.rows, row)
	p.compacted.size += tokens
	p.uncompacted.size += tokens
}

func (p *player) send() {
	p.report.Turns++
	if p.compacted.size > p.report.Budget {
		p.report.TurnsOverBudget++
	}
	p.sentRows = len(p.rows)
	p.compacted.send()
	p.uncompacted.send()
}

func (p *player) compact(ctx context.Context) error {
	request := p.request
	request.Transcript = p.whole.Rewrite(p.rows, p.system)
	result, llmTokens, err := Compact(ctx, request)
	if err != nil {
		return err
	}
	p.count(result, llmTokens)
	out, err := transcript.Parse(result.Transcript, p.whole.Format)
	if err != nil {
		return err
	}
	out.Measure()
	shared := sharedTokens(p.system, p.rows[:p.sentRows], out) + request.OverheadTokens
	p.compacted.rewrite(result.TokensAfter, shared)
	p.rows = transcript.RawRows(out.Rows)
	p.system = out.System()
	return nil
}

func (p *player) count(result *events.Result, llmTokens int) {
	r := &p.report
	if result.TokensAfter < result.TokensBefore {
		gap := r.Turns - p.lastCompaction
		if r.Compactions > 0 && gap < r.shortestGap() {
			r.FewestTurnsBetween = &gap
		}
		r.Compactions++
		p.lastCompaction = r.Turns
	}
	if result.LLMNeeded {
		r.LLMCalls++
		r.LLMTokens += llmTokens
	}
	if result.Status == events.OverThreshold {
		r.TurnsOver++
	}
}

func (p *player) finish() Replayed {
	r := p.report
	r.Peak = p.compacted.peak
	r.Mean = p.compacted.total / max(1, r.Turns)
	r.Cost = int(math.Round(p.compacted.cost))
	r.UncompactedPeak = p.uncompacted.peak
	r.UncompactedMean = p.uncompacted.total / max(1, r.Turns)
	r.UncompactedCost = int(math.Round(p.uncompacted.cost))
	return r
}

// shortestGap is FewestTurnsBetween, where no gap at all counts as the longest.
func (r Replayed) shortestGap() int {
	if r.FewestTurnsBetween == nil {
		return math.MaxInt
	}
	return *r.FewestTurnsBetween
}
