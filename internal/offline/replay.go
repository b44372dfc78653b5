package offline

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/budget"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// Setting is what a replay knows besides the transcript and the policy.
type Setting struct {
	// Budget is the size above which a program publishes an event. With 0, the cuts are the gateway's.
	Budget int
	// Times has the time of each row, where it is known. With none, the cache never expires.
	Times []time.Time
	// Cache is the lifetime of the provider's cache. The default is five minutes, or 30 for OpenAI's Responses.
	Cache time.Duration
	// SmallestPrompt is the provider's count of the first request, or 0. What the transcript lacks of it is overhead.
	SmallestPrompt int

	noIdleCuts bool
}

// Replayed is how a session would have gone with compaction.
type Replayed struct {
	// Threshold is what each event carried, and Budget the size above which one was sent.
	// For the gateway, both are its --threshold.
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
	// SummaryCost is the price of LLMTokens. The gateway's summaries read most of theirs from the cache.
	SummaryCost int `json:"summary_cost"`
	// Overhead is the tokens that were added to each prompt, for a system prompt and tools that the transcript lacks.
	Overhead     int `json:"overhead_tokens"`
	CacheSeconds int `json:"cache_seconds"`
	// TimedTurns counts the requests whose time is known, and ExpiredTurns those that came after the cache's lifetime.
	TimedTurns   int `json:"timed_turns"`
	ExpiredTurns int `json:"turns_after_cache_expired"`
	// IdleCuts counts the cuts that the gateway made early, on such a request.
	// IdleSaving is how much more the session would have cost without them. It can be negative.
	IdleCuts   int `json:"idle_cuts"`
	IdleSaving int `json:"idle_cuts_saving"`

	// fixed is the size of the system prompt and the tools.
	fixed int
}

// Total is the price of the requests and the summaries.
func (r Replayed) Total() int { return r.Cost + r.SummaryCost }

// Replay plays a session turn by turn, and compacts it as the gateway would, or else whenever
// the prompt is above the budget. A digest stands in for each summary.
func Replay(ctx context.Context, request client.Request, setting Setting) (Replayed, error) {
	r, err := play(ctx, request, setting)
	if err != nil || r.IdleCuts == 0 {
		return r, err
	}
	setting.noIdleCuts = true
	without, err := play(ctx, request, setting)
	r.IdleSaving = without.Total() - r.Total()
	return r, err
}

func play(ctx context.Context, request client.Request, setting Setting) (Replayed, error) {
	whole, err := transcript.Parse(request.Transcript, transcript.Format(request.Format))
	if err != nil {
		return Replayed{}, err
	}
	whole.Measure()
	request.Format = string(whole.Format)
	request.Options.Fallback = client.FallbackDigest

	if whole.Format == transcript.Responses {
		setting.Cache = cmp.Or(setting.Cache, 30*time.Minute)
	}
	setting.Cache = cmp.Or(setting.Cache, 5*time.Minute)
	// The gateway knows when a cache expires only in a format that has cache marks.
	setting.noIdleCuts = setting.noIdleCuts || setting.Budget > 0 || whole.CacheLasts() == 0

	outside := whole.Tokens() - rowTokens(whole.Rows)
	first := outside + leadingTokens(whole.Rows, transcript.RoleSystem, transcript.RoleUser)
	request.OverheadTokens = cmp.Or(request.OverheadTokens, max(0, setting.SmallestPrompt-first))
	// Prompts start as what lies outside the messages, such as the system prompt and the tools.
	outside += request.OverheadTokens
	fixed := outside + leadingTokens(whole.Rows, transcript.RoleSystem)

	p := player{Setting: setting, whole: whole, request: request, system: whole.System()}
	p.gateway = gatewayBudget(request, fixed)
	p.report = Replayed{
		Threshold: request.Threshold, Budget: cmp.Or(setting.Budget, request.Threshold),
		Overhead: request.OverheadTokens, CacheSeconds: int(setting.Cache.Seconds()), fixed: fixed,
	}
	p.compacted.size = outside
	p.uncompacted.size = outside
	for i, raw := range transcript.RawRows(whole.Rows) {
		p.add(raw, whole.Rows[i].Tokens())
		if !promptsModel(whole.Rows, i) {
			continue
		}
		isIdleCut := p.waitFor(i) && p.isCutReady && !p.noIdleCuts && p.compacted.size <= p.report.Budget
		before := p.compacted.size
		if isIdleCut || before > p.report.Budget {
			if err := p.compact(ctx, isIdleCut); err != nil {
				return Replayed{}, err
			}
		}
		p.isCutReady = p.compacted.size == before && before > p.gateway.At(budget.EarlyShare)
		p.send()
	}
	return p.finish(), nil
}

// gatewayBudget is that of a gateway whose flags are the request's threshold and target.
func gatewayBudget(request client.Request, fixed int) budget.Budget {
	b := budget.New(request.Threshold, fixed)
	if request.Target > 0 {
		b = b.AimingAt(request.Target)
	}
	return b.WithSomeRoom(request.Threshold)
}

// leadingTokens measures the rows at the start that have one of these roles.
func leadingTokens(rows []*transcript.Row, roles ...transcript.Role) (sum int) {
	for i := 0; i < len(rows) && slices.Contains(roles, rows[i].Role); i++ {
		sum += rows[i].Tokens()
	}
	return sum
}

// promptsModel reports whether the agent called its model after a row.
func promptsModel(rows []*transcript.Row, i int) bool {
	return rows[i].Role != transcript.RoleAssistant && (i+1 == len(rows) || rows[i+1].Role == transcript.RoleAssistant)
}

// player is an agent in the middle of a replay.
type player struct {
	Setting
	whole   *transcript.Transcript
	gateway budget.Budget
	request client.Request
	report  Replayed

	// rows and system are its history. The first sentRows of the rows were in its last request.
	rows     []rawjson.Value
	system   rawjson.Value
	sentRows int
	// lastCompaction is the turn at which the history last shrank.
	lastCompaction         int
	compacted, uncompacted bill
	// sentAt is the time of the last request, and isCutReady whether that made the gateway prepare a cut.
	sentAt     time.Time
	isCutReady bool
}

// waitFor moves on to the time of the request that follows a row, and reports whether the cache has expired by then.
func (p *player) waitFor(row int) (hasExpired bool) {
	last := p.sentAt
	p.sentAt = time.Time{}
	if row >= len(p.Times) || p.Times[row].IsZero() {
		return false
	}
	p.sentAt = p.Times[row]
	p.report.TimedTurns++
	if last.IsZero() || p.sentAt.Sub(last) <= p.Cache {
		return false
	}
	p.report.ExpiredTurns++
	p.compacted.cached, p.uncompacted.cached = 0, 0
	return true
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
	p.compacted.send(CacheWrite(p.Cache))
	p.uncompacted.send(CacheWrite(p.Cache))
}

func (p *player) compact(ctx context.Context, isIdleCut bool) error {
	request := p.request
	request.Transcript = p.whole.Rewrite(p.rows, p.system)
	if p.Budget == 0 {
		request.Threshold, request.Target = max(1, p.gateway.At(budget.SummaryShare)), 0
		event, err := eventOf(request)
		if err != nil {
			return err
		}
		floor, _ := pipeline.FloorOf(event) // if the prompt cannot be read, the compaction says so
		goal, shouldCut := p.gateway.Decide(p.compacted.size, floor)
		if !shouldCut && !isIdleCut {
			return nil
		}
		request.Threshold = max(1, goal.Threshold)
		request.Target = min(goal.Target, request.Threshold)
	}
	var cost meter
	result, err := cost.compact(ctx, request)
	if err != nil {
		return err
	}
	p.count(result, cost, isIdleCut)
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

func (p *player) count(result *events.Result, cost meter, isIdleCut bool) {
	r := &p.report
	if result.TokensAfter < result.TokensBefore {
		gap := r.Turns - p.lastCompaction
		if r.Compactions > 0 && gap < r.shortestGap() {
			r.FewestTurnsBetween = &gap
		}
		r.Compactions++
		p.lastCompaction = r.Turns
		if isIdleCut {
			r.IdleCuts++
		}
	}
	if result.LLMNeeded {
		r.LLMCalls++
		price := cost.tokens
		if p.Budget == 0 {
			// The agent's own model is asked ahead of the cut, while the prompt is in the cache.
			cost.tokens = result.TokensBefore + cost.output
			price = int(tokens.CacheReadPrice*float64(result.TokensBefore)) + tokens.OutputPrice*cost.output
		}
		r.LLMTokens += cost.tokens
		r.SummaryCost += price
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
