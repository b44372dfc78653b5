package gateway

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/gateway/budget"
	"github.com/compactd/compactd/internal/gateway/store"
)

// lookUp applies the longest prefix that is stored for the request. It asks the
// broker only if another replica may have stored something, or this one is about to.
func (e *cutter) lookUp(ctx context.Context) {
	g := e.gateway
	ctx, done := e.bounded(ctx)
	defer done()
	g.Sessions.Ratio(e.session, e.request.Opening()) // which also gives a new session its lasting id
	session, isWarm := g.Sessions.Get(e.session)
	if isWarm && e.request.Follows(session.Last().Turns) {
		e.idle = time.Since(session.Last().At)
	}
	if isWarm {
		e.use(g.store.FindKnown(ctx, e.place, e.request.Matches))
	}
	// A late summary leads to a cut at any size, which another replica may have made.
	if !isWarm || e.isNearACut() || e.record.IsProvisional && e.idle == 0 {
		e.use(g.store.Find(ctx, e.place, e.request.Matches))
	}
	g.store.Renew(ctx, e.place, e.entry)
}

func (e *cutter) isNearACut() bool {
	b := e.budget()
	_, isPending := e.pendingJob()
	// Once the early job is out, nothing happens until the cut, unless another replica has served the session since.
	isQuiet := isPending && e.idle > 0 && e.prompt.Tokens <= b.Tokens
	return e.prompt.Tokens > b.At(budget.EarlyShare) && !isQuiet || b.HasTooManyImages(e.prompt.Size)
}

func (e *cutter) use(found store.Found) {
	e.jobs, e.stale = found.Jobs, found.Stale
	e.wasCut = slices.ContainsFunc(found.Stale, func(entry store.Entry) bool { return !entry.IsJob })
	e.isPrivate = slices.ContainsFunc(append([]store.Entry{found.Entry}, found.Jobs...), func(entry store.Entry) bool {
		return e.request.IsPrivate(entry.Covers, entry.Key)
	})
	if e.prompt.Body != nil && found.Entry == e.entry {
		return
	}
	e.entry, e.kept = found.Entry, found.Record
	record := found.Record
	var hasImages, baseHasImages bool
	record.Prefix, hasImages = e.request.WithImages(record.Prefix)
	record.Base, baseHasImages = e.request.WithImages(record.Base)
	if !hasImages || !baseHasImages {
		record = store.Record{Lessons: record.Lessons}
	}
	record.Lessons = record.Lessons.For(e.session.Model, time.Now())
	e.stored, e.record = record, record
	e.prompt = e.request.Join(record.Prefix)
	e.ratio = cmp.Or(e.gateway.Sessions.Ratio(e.session, e.request.Opening()), record.Ratio, 1)
}

// catchUp is for a gateway with no broker. It makes the cuts that another replica has made of the earlier requests,
// which follow from the history alone. So all replicas send the same prompt, and the provider's cache holds.
func (e *cutter) catchUp(ctx context.Context) {
	// Replicas have seen different reports of usage, and must still agree on the budget.
	const steps = 4
	e.ratio = math.Round(e.ratio*steps) / steps
	deadline := time.Now().Add(e.gateway.config.Wait - e.delay)
	for after := 0; time.Now().Before(deadline); {
		earlier := e.request.FirstOver(e.record.Prefix, e.budget().Tokens, after)
		if earlier == nil {
			return
		}
		after = max(earlier.Turns(), after+1)
		then := &cutter{exchange: new(*e.exchange), summarizer: e.summarizer}
		then.request = earlier
		then.prompt = earlier.Join(e.record.Prefix)
		if c, found := then.findCut(ctx, then.budget()); found && then.applyIfSmaller(c) {
			e.apply(c)
		}
	}
}
