package gateway

import (
	"cmp"

	"github.com/compactd/compactd/internal/gateway/budget"
)

func (e *exchange) budget() budget.Budget {
	config := e.gateway.config
	estimateOf := func(tokens int) int { return int(float64(tokens)/e.ratio) - config.Overhead }
	b := budget.New(estimateOf(e.caller.threshold), e.request.Fixed)
	b.Bytes = cmp.Or(config.MaxUpstreamBytes, e.route.Provider.MaxBytes)
	b.Pace = e.request.Pace()
	if config.Target > 0 {
		// The target keeps its proportion if a header has set the threshold.
		b = b.AimingAt(estimateOf(config.Target * e.caller.threshold / config.Threshold))
	}
	if b.Room() < e.caller.threshold/10 {
		// It is an error, since `gateway run` shows nothing less.
		const advice = "an agent's system prompt and tools leave little or no room for its history; raise the threshold"
		e.gateway.noRoom.Do(func() { config.Log.Error(advice) })
	}
	return b.WithSomeRoom(e.caller.threshold).Below(e.record.Lessons.Refused)
}
