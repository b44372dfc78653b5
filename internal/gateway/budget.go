package gateway

import (
	"cmp"
	"slices"

	"github.com/compactd/compactd/internal/gateway/history"
)

// budget is the limits on one prompt. Tokens are uncorrected estimates.
type budget struct {
	tokens, bytes int
	// fixed is the system prompt and the tools. The rest of the tokens is the room for the history.
	fixed int
	// targetShare is how much of the room a cut aims to leave filled, in percent.
	targetShare int
}

// Shares of the room, in percent.
const (
	// earlyShare is where the event goes out, so that a summary is ready when the room is full.
	earlyShare = 78
	// summaryShare is what the pre-pass may leave. Above it, the next compaction would come too soon.
	summaryShare = 70
	// fullestShare is the most that a target may ask for, and that an early result may fill with the turns after it.
	fullestShare  = 80
	defaultTarget = 45
)

// at is the size of a prompt whose history fills so many percent of the room.
func (b budget) at(percent int) int { return min(b.tokens, b.fixed+(b.tokens-b.fixed)*percent/100) }

func (b budget) sizeWith(p history.Prefix) int { return b.fixed + p.Tokens }

// limits returns the thresholds to try in turn. If what must stay does not fit under the usual one,
// any size within the budget is better than none, and after that any size within so many tokens.
func (b budget) limits(mostTokens int) []int {
	usual, _ := b.goal(0)
	mostTokens = max(mostTokens, b.tokens)
	return slices.Compact([]int{usual, b.tokens, (b.tokens + mostTokens) / 2, mostTokens})
}

func (e *exchange) budget() budget {
	config := e.gateway.config
	estimateOf := func(tokens int) int { return int(float64(tokens)/e.ratio) - config.Overhead }
	b := budget{
		tokens:      estimateOf(e.caller.threshold),
		bytes:       cmp.Or(config.MaxUpstreamBytes, e.route.Vendor.MaxBytes()),
		fixed:       e.request.Fixed(),
		targetShare: defaultTarget,
	}
	if config.Target > 0 && b.tokens > b.fixed {
		// The target keeps its proportion if a header has set the threshold.
		target := estimateOf(config.Target * e.caller.threshold / config.Threshold)
		b.targetShare = min(max(1, (target-b.fixed)*100/(b.tokens-b.fixed)), fullestShare)
	}
	if b.tokens-b.fixed < e.caller.threshold/10 {
		e.gateway.warnOfNoRoom()
	}
	if b.tokens <= b.fixed {
		// No cut can meet this threshold. Trying on each request would leave the agent no history at all.
		b.tokens = b.fixed + e.caller.threshold/2
	}
	ceiling := e.record.Ceiling
	b.tokens = min(b.tokens, cmp.Or(ceiling.Tokens, b.tokens))
	b.bytes = min(b.bytes, cmp.Or(ceiling.Bytes, b.bytes))
	return b
}

// goal returns the threshold and the target of an event whose result must leave so many percent for newer turns.
func (b budget) goal(newerShare int) (threshold, target int) {
	return b.at(max(summaryShare, b.targetShare) - newerShare), b.at(max(b.targetShare-newerShare/2, 1))
}
