package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/store"
)

// lateLesson is what it takes to learn from a refusal that comes after the response has begun, for the
// agent's retry. It holds nothing of the request, whose memory is free while the response streams.
type lateLesson struct {
	gateway *Gateway
	place   store.Place
	// entry is the name for the lesson's record.
	entry store.Entry
	// sent is the record that was in force. Earlier is the one before it, if this request made the cut.
	sent        store.Record
	earlier     *store.Record
	size        history.Size
	isRewritten bool
	labels      labelSet
}

// lateLesson returns nil if the provider has given its verdict already.
func (e *sender) lateLesson() *lateLesson {
	if e.verdict != provider.Accepted {
		return nil
	}
	l := &lateLesson{
		gateway: e.gateway, place: e.place, entry: e.nextEntry(), sent: e.kept,
		size: e.prompt.Size, isRewritten: e.isRewritten(), labels: e.labels(),
	}
	l.sent.Lessons = e.record.Lessons
	l.sent.Trail = slices.Clone(e.request.Trail(l.entry.Covers))
	if e.cutBy != "" {
		l.earlier = new(e.asStored(e.stored))
	}
	return l
}

func (l *lateLesson) learn(ctx context.Context, verdict provider.Verdict) {
	l.gateway.metrics.refusal(ctx, l.labels, verdict, l.isRewritten)
	lessons := l.sent.Lessons
	lessons.Until = time.Now().Add(lessonLasts)
	// Unless a case says otherwise, the next cut starts again from the agent's own turns.
	var next store.Record
	switch {
	case verdict.IsOverflow():
		noteOverflow(&lessons, verdict, l.size)
		next = l.sent
	case verdict == provider.Unrelated, l.sent.Prefix.Covers == 0:
		return
	case verdict == provider.BadThinking:
		lessons.Thinking = events.ThinkingDrop
	case verdict == provider.MissingThinking && lessons.Thinking != events.ThinkingKeep:
		lessons.Thinking = events.ThinkingKeep
	case l.earlier != nil:
		lessons.IsPaused = true
		next = *l.earlier
	case !lessons.IsInDoubt:
		lessons.IsInDoubt = true
		next = l.sent
	default:
		lessons.IsPaused = true
	}
	next.Lessons = lessons
	next.Trail = l.sent.Trail
	l.gateway.store.Put(ctx, l.place, l.entry, next)
}

// noteOverflow keeps the next prompts below one that the provider found too large.
func noteOverflow(lessons *store.Lessons, verdict provider.Verdict, size history.Size) {
	lessons.Until = time.Now().Add(lessonLasts)
	switch verdict {
	case provider.TooManyBytes:
		lessons.Refused.Bytes = size.Bytes
	case provider.TooManyImages:
		lessons.Refused.Images = size.Images
	default:
		lessons.Refused.Tokens = size.Tokens
	}
}
