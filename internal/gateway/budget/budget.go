// Package budget decides whether and how far a prompt is cut, for the gateway and for replays of it.
package budget

import (
	"math"

	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/pipeline"
)

// Budget is the limits on one prompt. Every decision on a cut is a pure function of it.
type Budget struct {
	// Size is what a prompt should stay within.
	history.Size
	// Ceiling is the most tokens that the provider may take. Unlike the threshold, it is never passed by choice.
	Ceiling int
	// Fixed is the system prompt and the tools. The rest of the tokens is the room for the history.
	Fixed int
	// TargetShare is how much of the room a cut aims to leave filled, in percent.
	TargetShare int
	// Pace is the tokens that a request usually adds.
	Pace int
}

// Shares of the room, in percent.
const (
	// EarlyShare is where the event goes out, so that a summary is ready when the room is full.
	EarlyShare = 78
	// SummaryShare is what the pre-pass may leave. Above it, the next compaction would come too soon.
	SummaryShare = 70
	// FullestShare is the most that a target may ask for, and that an early result may fill with the turns after it.
	FullestShare  = 80
	defaultTarget = 48
	// leastShare and usualShare are what a cut leaves of the other history, if what must stay takes most of the room.
	leastShare, usualShare = 5, 20
)

// leastRequests is how many requests a cut must last for, since each cut loses the provider's cache.
const leastRequests = 3

// New returns a budget with the default target, and no limit but that on tokens.
func New(tokens, fixed int) Budget {
	size := history.Size{Tokens: tokens, Bytes: math.MaxInt, Images: math.MaxInt}
	return Budget{Size: size, Ceiling: math.MaxInt, Fixed: fixed, TargetShare: defaultTarget}
}

// AimingAt has cuts aim at a prompt of so many tokens.
func (b Budget) AimingAt(target int) Budget {
	if b.Room() > 0 {
		b.TargetShare = min(max(1, (target-b.Fixed)*100/b.Room()), FullestShare)
	}
	return b
}

// WithSomeRoom gives the history half of a threshold that no cut can meet.
// Trying to meet it on each request would leave the agent no history at all.
func (b Budget) WithSomeRoom(threshold int) Budget {
	if b.Room() <= 0 {
		b.Tokens = b.Fixed + threshold/2
	}
	return b
}

// Room is the tokens that are left for the history.
func (b Budget) Room() int { return b.Tokens - b.Fixed }

func (b Budget) share(percent int) int { return int(int64(b.Room()) * int64(percent) / 100) }

// At is the size of a prompt whose history fills so many percent of the room.
func (b Budget) At(percent int) int { return min(b.Tokens, b.Fixed+b.share(percent)) }

// SizeWith is that of a prompt whose whole history is a prefix.
func (b Budget) SizeWith(p history.Prefix) int { return b.Fixed + p.Tokens }

// HasTooManyImages reports whether a prompt is over a limit that removing images can meet.
func (b Budget) HasTooManyImages(size history.Size) bool {
	return size.Bytes > b.Bytes || size.Images > b.Images
}

// Goal is the threshold and the target of an event.
type Goal struct{ Threshold, Target int }

// EarlyGoal is for an event whose result must leave room for the turns that come while it is made.
// It asks for a summary if pruning will not be enough at the cut, supposing that those turns prune as well as these.
func (b Budget) EarlyGoal() Goal {
	const newerShare = 100 - EarlyShare
	return Goal{b.At(max(SummaryShare, b.TargetShare) * EarlyShare / 100), b.At(max(b.TargetShare-newerShare/2, 1))}
}

// Suffices reports whether a prefix that was made for an earlier request can serve as this one's cut.
func (b Budget) Suffices(p history.Prefix) bool {
	return b.SizeWith(p) <= min(b.At(FullestShare), max(b.Tokens-leastRequests*b.Pace, b.At(b.TargetShare)))
}

// Decide says whether to cut a prompt of so many tokens, which is over the budget, and how far.
func (b Budget) Decide(tokens int, floor pipeline.Floor) (g Goal, shouldCut bool) {
	target := b.At(b.TargetShare)
	// An estimate can be too high by this much, in percent, and a result that would have fitted must not be clipped.
	const errorOfEstimate = 20
	if floor.Unread > b.share(100+errorOfEstimate) {
		// The newest results can never fit, so they are clipped. They get all the room that there is.
		threshold := max(b.Tokens, floor.Tokens-floor.Unread+b.Room()/2)
		return Goal{min(threshold, b.Ceiling), target}, tokens > threshold || tokens > b.Ceiling
	}

	least := floor.Tokens + b.share(leastShare)
	threshold := max(b.At(max(SummaryShare, b.TargetShare)), floor.Tokens+b.share(usualShare))
	if least <= b.Tokens {
		threshold = min(threshold, b.Tokens)
	}
	// Until a cut would free enough to be worth the cache, the prompt may pass the threshold.
	after := max(min(target, b.At(defaultTarget)), least)
	worthFreeing := max((after-b.Fixed)/3, min(leastRequests*b.Pace, b.Room()))
	return Goal{min(threshold, b.Ceiling), target}, tokens >= after+worthFreeing || tokens > b.Ceiling
}

// Below lowers the budget to what a provider may take, given the sizes that it has refused.
func (b Budget) Below(refused history.Size) Budget {
	const percentOfRefused = 90
	if refused.Tokens > 0 {
		b.Ceiling = b.Fixed + max(1, (refused.Tokens-b.Fixed)*percentOfRefused/100)
		b.Tokens = min(b.Tokens, b.Ceiling)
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
