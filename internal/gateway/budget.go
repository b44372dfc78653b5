package gateway

import (
	"cmp"
	"math"

	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/pipeline"
)

// budget is the limits on one prompt. Every decision on a cut is a pure function of it.
type budget struct {
	// Size is what a prompt should stay within.
	history.Size
	// ceiling is the most tokens that the provider may take. Unlike the threshold, it is never passed by choice.
	ceiling int
	// fixed is the system prompt and the tools. The rest of the tokens is the room for the history.
	fixed int
	// targetShare is how much of the room a cut aims to leave filled, in percent.
	targetShare int
	// pace is the tokens that a request usually adds.
	pace int
}

// Shares of the room, in percent.
const (
	// earlyShare is where the event goes out, so that a summary is ready when the room is full.
	earlyShare = 78
	// summaryShare is what the pre-pass may leave. Above it, the next compaction would come too soon.
	summaryShare = 70
	// fullestShare is the most that a target may ask for, and that an early result may fill with the turns after it.
	fullestShare  = 80
	defaultTarget = 48
	// leastShare and usualShare are what a cut leaves of the other history, if what must stay takes most of the room.
	leastShare, usualShare = 5, 20
)

// leastRequests is how many requests a cut must last for, since each cut loses the provider's cache.
const leastRequests = 3

func (b budget) room() int { return b.Tokens - b.fixed }

func (b budget) share(percent int) int { return b.room() * percent / 100 }

// at is the size of a prompt whose history fills so many percent of the room.
func (b budget) at(percent int) int { return min(b.Tokens, b.fixed+b.share(percent)) }

func (b budget) sizeWith(p history.Prefix) int { return b.fixed + p.Tokens }

// hasTooManyImages reports whether a prompt is over a limit that removing images can meet.
func (b budget) hasTooManyImages(size history.Size) bool {
	return size.Bytes > b.Bytes || size.Images > b.Images
}

// goal is the threshold and the target of an event.
type goal struct{ threshold, target int }

// earlyGoal is for an event whose result must leave room for the turns that come while it is made.
// It asks for a summary if pruning will not be enough at the cut, supposing that those turns prune as well as these.
func (b budget) earlyGoal() goal {
	const newerShare = 100 - earlyShare
	return goal{b.at(max(summaryShare, b.targetShare) * earlyShare / 100), b.at(max(b.targetShare-newerShare/2, 1))}
}

// suffices reports whether a prefix that was made for an earlier request can serve as this one's cut.
func (b budget) suffices(p history.Prefix) bool {
	return b.sizeWith(p) <= min(b.at(fullestShare), max(b.Tokens-leastRequests*b.pace, b.at(b.targetShare)))
}

// decide says whether to cut a prompt of so many tokens, which is over the budget, and how far.
func (b budget) decide(tokens int, floor pipeline.Floor) (g goal, shouldCut bool) {
	target := b.at(b.targetShare)
	// An estimate can be too high by this much, in percent, and a result that would have fitted must not be clipped.
	const errorOfEstimate = 20
	if floor.Unread > b.share(100+errorOfEstimate) {
		// The newest results can never fit, so they are clipped. They get all the room that there is.
		threshold := max(b.Tokens, floor.Tokens-floor.Unread+b.room()/2)
		return goal{min(threshold, b.ceiling), target}, tokens > threshold || tokens > b.ceiling
	}

	least := floor.Tokens + b.share(leastShare)
	threshold := max(b.at(max(summaryShare, b.targetShare)), floor.Tokens+b.share(usualShare))
	if least <= b.Tokens {
		threshold = min(threshold, b.Tokens)
	}
	// Until a cut would free enough to be worth the cache, the prompt may pass the threshold.
	after := max(min(target, b.at(defaultTarget)), least)
	worthFreeing := max((after-b.fixed)/3, min(leastRequests*b.pace, b.room()))
	return goal{min(threshold, b.ceiling), target}, tokens >= after+worthFreeing || tokens > b.ceiling
}

func (e *exchange) budget() budget {
	config := e.gateway.config
	estimateOf := func(tokens int) int { return int(float64(tokens)/e.ratio) - config.Overhead }
	b := budget{
		Size: history.Size{
			Tokens: estimateOf(e.caller.threshold),
			Bytes:  cmp.Or(config.MaxUpstreamBytes, e.route.Provider.MaxBytes),
			Images: math.MaxInt,
		},
		ceiling:     math.MaxInt,
		fixed:       e.request.Fixed,
		targetShare: defaultTarget,
		pace:        e.request.Pace(),
	}
	if config.Target > 0 && b.room() > 0 {
		// The target keeps its proportion if a header has set the threshold.
		target := estimateOf(config.Target * e.caller.threshold / config.Threshold)
		b.targetShare = min(max(1, (target-b.fixed)*100/b.room()), fullestShare)
	}
	if b.room() < e.caller.threshold/10 {
		// It is an error, since `gateway run` shows nothing less.
		const advice = "an agent's system prompt and tools leave little or no room for its history; raise the threshold"
		e.gateway.noRoom.Do(func() { config.Log.Error(advice) })
	}
	if b.room() <= 0 {
		// No cut can meet this threshold. Trying on each request would leave the agent no history at all.
		b.Tokens = b.fixed + e.caller.threshold/2
	}
	return b.below(e.record.Lessons.Refused)
}

// below lowers the budget to what a provider may take, given the sizes that it has refused.
func (b budget) below(refused history.Size) budget {
	const percentOfRefused = 90
	if refused.Tokens > 0 {
		b.ceiling = b.fixed + max(1, (refused.Tokens-b.fixed)*percentOfRefused/100)
		b.Tokens = min(b.Tokens, b.ceiling)
	}
	if refused.Bytes > 0 {
		b.Bytes = min(b.Bytes, refused.Bytes*percentOfRefused/100)
	}
	if refused.Images > 0 {
		// Limits range from one image to several hundred, so the search for one takes long strides.
		b.Images = refused.Images / 2
	}
	return b
}
