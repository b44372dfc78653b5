package offline

import (
	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/pipeline"
)

// room is what the gateway's threshold leaves for the history, after the system prompt and the tools.
// Its shares, in percent, are those of the gateway's budget, and must change with them.
type room struct{ fixed, tokens, targetShare int }

const (
	earlyShare, summaryShare, fullestShare, defaultTarget = 78, 70, 80, 48
	leastShare, usualShare, clippedShare                  = 5, 20, 120
)

func roomOf(request client.Request, fixed int) room {
	r := room{fixed: fixed, tokens: request.Threshold - fixed, targetShare: defaultTarget}
	if r.tokens <= 0 {
		r.tokens = request.Threshold / 2
	} else if request.Target > 0 {
		r.targetShare = min(max(1, (request.Target-fixed)*100/r.tokens), fullestShare)
	}
	return r
}

func (r room) share(percent int) int { return int(float64(r.tokens) * float64(percent) / 100) }

func (r room) at(percent int) int { return r.fixed + r.share(percent) }

// decide returns the threshold of the gateway's event for a prompt of so many tokens, and whether a cut
// would free enough to be worth the cache.
func (r room) decide(tokens int, floor pipeline.Floor) (threshold int, shouldCut bool) {
	if floor.Unread > r.share(clippedShare) {
		threshold = max(r.at(100), floor.Tokens-floor.Unread+r.tokens/2)
		return threshold, tokens > threshold
	}
	least := floor.Tokens + r.share(leastShare)
	threshold = max(r.at(max(summaryShare, r.targetShare)), floor.Tokens+r.share(usualShare))
	if least <= r.at(100) {
		threshold = min(threshold, r.at(100))
	}
	after := max(r.at(min(r.targetShare, defaultTarget)), least)
	return threshold, tokens >= after+(after-r.fixed)/3
}
