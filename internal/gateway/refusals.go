package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/store"
)

// mostMends is how often a prompt that the provider refuses is cut in another way and sent again.
const mostMends = 3

// lessonLasts is how long a refusal bounds or pauses a session's cuts. Its cause may pass, as a rate limit does.
const lessonLasts = 15 * time.Minute

// sender takes one exchange's prompt to the provider, and mends it if that refuses it.
type sender struct {
	*cutter
	// verdict is the provider's on the last try.
	verdict provider.Verdict
}

// send forwards the prompt. No byte has gone to the agent yet, so a refusal can still be mended.
// What was changed for this request is stored only once the provider has accepted it.
func (e *sender) send(out *http.Request, asSent []byte) (*http.Response, error) {
	ctx := out.Context()
	for mends := 0; ; mends++ {
		response, err := e.try(out, asSent)
		if err != nil {
			return nil, err
		}
		if e.verdict == provider.Accepted {
			e.keep(ctx)
			return response, nil
		}
		canMend := mends < mostMends && e.isOn() && !e.route.IsSideRequest && !e.request.MustRepeat()
		if !canMend || !e.mend(ctx) {
			return e.sendWithoutCut(out, asSent, response)
		}
		_ = response.Body.Close()
	}
}

// sendWhole is send for the agent's own compactor. The agent will keep nothing but the answer, and no search
// can reach what it drops. So the model gets the whole history, and the cut only if the provider refuses that.
func (e *sender) sendWhole(out *http.Request, asSent []byte) (*http.Response, error) {
	if b := e.budget(); e.request.Tokens() <= b.Ceiling && len(asSent) <= b.Bytes {
		var whole store.Record
		if e.stored.Prefix.Covers > 0 {
			// Thinking since the first cut was signed over a prefix, so a model that binds it would refuse it here.
			whole.Prefix, _ = e.request.Extend(history.Prefix{}, b.Size, e.thinking()) // or else it goes as it came
		}
		e.change(whole)
		response, err := e.try(out, asSent)
		if err != nil || !e.isRefused() {
			return response, err
		}
		_ = response.Body.Close()
		e.change(e.stored)
		e.isChanged = false
	}
	e.summarizer = client.SummarizerNone
	e.prepare(out.Context())
	return e.send(out, asSent)
}

// isRefused reports whether the prompt itself may be why the last try failed.
func (e *sender) isRefused() bool {
	return e.verdict != provider.Accepted && e.verdict != provider.Unrelated
}

// try sends the prompt in force once, and notes the provider's verdict.
func (e *sender) try(out *http.Request, asSent []byte) (*http.Response, error) {
	request := withBody(out, asSent)
	if e.isRewritten() {
		request = withBody(out, e.rewrap(e.prompt.Body))
		request.Header.Del("Content-Encoding")
	}
	e.verdict = provider.Unrelated
	response, err := e.gateway.callUpstream(request)
	if err == nil && !e.gateway.config.DryRun {
		e.verdict = provider.Judge(response)
		e.gateway.metrics.refusal(out.Context(), e.labels(), e.verdict, e.isRewritten())
	}
	return response, err
}

// sendWithoutCut undoes the cuts that the provider may have refused, so that a request which would
// succeed without the gateway succeeds with it. It returns the refusal if that does not help.
func (e *sender) sendWithoutCut(out *http.Request, asSent []byte, refusal *http.Response) (*http.Response, error) {
	ctx := out.Context()
	for e.fallBack(ctx) {
		response, err := e.try(out, asSent)
		if err == nil && e.verdict.IsOverflow() {
			// Only the gateway has kept the agent from this error. The first one names what is wrong.
			_ = response.Body.Close()
			e.record.Lessons = e.stored.Lessons
			e.learnLimit(ctx)
			e.keepInstead(ctx, e.stored)
			return refusal, nil
		}
		_ = refusal.Body.Close()
		if err != nil {
			return nil, err
		}
		refusal = response
	}
	switch {
	case e.verdict == provider.Accepted:
		e.keepFallback(ctx)
	case e.isRefused() && e.isRewritten() && e.record.Prefix.Covers == 0:
		// There is no cut, so the gateway has only answered searches.
		_ = refusal.Body.Close()
		e.prompt.IsRewritten = false
		return e.try(out, asSent)
	}
	return refusal, nil
}

// mend makes another cut, if the provider has named a fault that one can cure. It reports whether it did.
func (e *sender) mend(ctx context.Context) bool {
	switch {
	case e.verdict.IsOverflow():
		e.learnLimit(ctx)
		return e.makeCut(ctx)
	case !e.isRewritten():
		return false
	case e.verdict == provider.BadThinking:
		// It was signed over another prefix: on another branch, or by a model that binds it against expectation.
		e.record.Lessons.Thinking = events.ThinkingDrop
		c, found := e.carryOver(e.budget(), byThinking)
		return found && e.applyIfSmaller(c)
	case e.verdict == provider.MissingThinking && e.thinking() != events.ThinkingKeep:
		// The prefix has lost that thinking, so the cut starts again from the agent's own turns.
		e.record.Lessons.Thinking = events.ThinkingKeep
		e.change(store.Record{})
		e.cutBy = ""
		e.jobs = nil
		e.makeCut(ctx)
		return true
	}
	return false
}

// learnLimit lowers the session's budget below the prompt that the provider found too large.
func (e *sender) learnLimit(ctx context.Context) {
	noteOverflow(&e.record.Lessons, e.verdict, e.prompt.Size)
	e.log().WarnContext(ctx, "the provider refused a prompt as too large, so the session's budget is lowered",
		"limit", e.verdict, "tokens", e.corrected(e.prompt.Tokens), "for", lessonLasts)
}

// fallBack undoes one cut: first this request's, and then the stored one. It reports false if that cannot help.
func (e *sender) fallBack(ctx context.Context) bool {
	hasCut := e.isRewritten() && e.record.Prefix.Covers > 0
	if !hasCut || !e.isRefused() || e.verdict.IsOverflow() {
		return false
	}
	earlier := store.Record{}
	if e.cutBy != "" {
		earlier = e.stored
	}
	if e.request.Join(earlier.Prefix).Tokens > e.budget().Ceiling {
		return false
	}
	e.change(earlier)
	e.cutBy = ""
	e.gateway.metrics.fallbacks.Add(ctx, 1, e.labels())
	e.log().WarnContext(ctx, "the provider refused a rewritten prompt, so it is sent without the cut",
		"verdict", e.verdict)
	return true
}

// keepFallback pauses the session's cuts, or each request would pay for the same failure.
// But a cut that has been accepted before is given up only when it is refused a second time.
func (e *sender) keepFallback(ctx context.Context) {
	lessons := &e.record.Lessons
	lessons.Until = time.Now().Add(lessonLasts)
	if e.record.Prefix.Covers < e.stored.Prefix.Covers && !lessons.IsInDoubt {
		lessons.IsInDoubt = true
		e.keepInstead(ctx, e.stored)
		return
	}
	lessons.IsPaused = true
	e.keep(ctx)
}

// keepInstead stores the lessons with another record than the one that this request was sent with.
func (e *sender) keepInstead(ctx context.Context, record store.Record) {
	next := *e.exchange
	next.change(record)
	next.keep(ctx)
}
