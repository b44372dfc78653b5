package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/store"
)

// mostMends is how often a prompt that the provider refuses is cut in another way and sent again.
const mostMends = 3

// lessonLasts is how long a refusal bounds or pauses a session's cuts. Its cause may pass, as a rate limit does.
const lessonLasts = 15 * time.Minute

// send forwards the prompt. No byte has gone to the agent yet, so a refusal can still be mended.
// What was changed for this request is stored only once the provider has accepted it.
func (e *exchange) send(out *http.Request, asSent []byte) (*http.Response, error) {
	ctx := out.Context()
	for mends := 0; ; mends++ {
		request := withBody(out, asSent)
		if e.isRewritten() {
			request = withBody(out, e.rewrap(e.prompt.Body))
			request.Header.Del("Content-Encoding")
		}
		response, err := e.gateway.callUpstream(request)
		if err != nil || e.gateway.config.DryRun {
			return response, err
		}
		e.verdict = provider.Judge(response)
		if e.verdict == provider.Accepted {
			e.keep(ctx)
			return response, nil
		}
		e.gateway.metrics.refusal(ctx, e.verdict, e.isRewritten())
		canMend := mends < mostMends && !e.hasFallenBack && !e.route.IsSideRequest && !e.request.MustRepeat()
		if isMended := canMend && e.mend(ctx); !isMended && !e.fallBack(ctx) {
			return response, nil
		}
		_ = response.Body.Close()
	}
}

// mend makes another cut, if the provider has named a fault that one can cure. It reports whether it did.
func (e *exchange) mend(ctx context.Context) bool {
	switch {
	case e.verdict.IsOverflow():
		e.learnLimit(ctx, e.verdict)
		c, found := e.findCut(ctx, e.budget())
		return found && e.applyIfSmaller(c)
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
		if c, found := e.findCut(ctx, e.budget()); found {
			e.applyIfSmaller(c)
		}
		return true
	}
	return false
}

// learnLimit lowers the session's budget below the prompt that the provider found too large.
func (e *exchange) learnLimit(ctx context.Context, verdict provider.Verdict) {
	lessons := &e.record.Lessons
	lessons.Until = time.Now().Add(lessonLasts)
	switch verdict {
	case provider.TooManyBytes:
		lessons.Refused.Bytes = e.prompt.Bytes
	case provider.TooManyImages:
		lessons.Refused.Images = e.prompt.Images
	default:
		lessons.Refused.Tokens = e.prompt.Tokens
	}
	e.log().WarnContext(ctx, "the provider refused a prompt as too large, so the session's budget is lowered",
		"limit", verdict, "tokens", e.corrected(e.prompt.Tokens), "for", lessonLasts)
}

// fallBack undoes a cut that the provider may have refused: first this request's, and then the stored one.
// So a request that would succeed without the gateway succeeds with it. It reports whether there was one to undo.
func (e *exchange) fallBack(ctx context.Context) bool {
	// The agent's own prompt is larger, so it is no answer to an overflow.
	if !e.isRewritten() || e.verdict == provider.Unrelated || e.verdict.IsOverflow() {
		return false
	}
	earlier := store.Record{}
	if e.cutBy != "" {
		earlier = e.stored
	}
	e.change(earlier)
	e.cutBy = ""
	e.hasFallenBack = true
	// Trying on each request would pay for the same failure each time.
	e.record.Lessons.IsPaused = true
	e.record.Lessons.Until = time.Now().Add(lessonLasts)
	e.gateway.metrics.fallbacks.Add(ctx, 1)
	e.log().WarnContext(ctx, "the provider refused a rewritten prompt, so it is sent without the cut",
		"verdict", e.verdict, "pause", lessonLasts)
	return true
}

// learnTooLate stores the lesson of an overflow that came after the response had started, for the agent's retry.
func (e *exchange) learnTooLate(ctx context.Context, verdict provider.Verdict) {
	if e.verdict != provider.Accepted || !verdict.IsOverflow() {
		return
	}
	e.gateway.metrics.refusal(ctx, verdict, e.isRewritten())
	e.learnLimit(ctx, verdict)
	e.change(e.record)
	e.keep(ctx)
}
