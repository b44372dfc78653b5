package pipeline

import (
	"cmp"
	"math"
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/transcript"
)

// pruneOutputs turns old outputs into stubs, the least valuable first, until the target is reached.
func (j *job) pruneOutputs() {
	type candidate struct {
		block *transcript.Block
		tier  int
		cost  float64
	}
	var candidates []candidate
	for i := range j.tail {
		for _, b := range j.group(i) {
			if !j.prunable(b) || j.justRecalled(b) {
				continue
			}
			cost := float64(len(j.t.Groups)-i) * math.Sqrt(float64(b.Tokens()))
			if j.referredToLater(b) {
				cost /= 3
			}
			candidates = append(candidates, candidate{b, j.tier(b), cost})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(a.tier-b.tier, cmp.Compare(b.cost, a.cost)) })
	for _, c := range candidates {
		if j.reachedTarget() {
			return
		}
		j.stubOut(c.block, "")
	}
}

// tier is 0 for what the agent can simply get again, and 1 for what it cannot.
func (j *job) tier(b *transcript.Block) int {
	c := j.items[b.Index].call
	if c == nil || c.Effect == agents.Act || c.Effect == agents.Delegate || c.Effect == agents.Recall && b.Index > j.latestBlock {
		return 1
	}
	return 0
}

// justRecalled keeps what the agent fetched back a moment ago from being pruned again at once.
func (j *job) justRecalled(b *transcript.Block) bool {
	c := j.items[b.Index].call
	return c != nil && c.Effect == agents.Recall && b.Row.Index >= len(j.t.Rows)-recentMessages
}
