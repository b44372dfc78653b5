package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/compactd/compactd/internal/gateway/provider"
)

// ceilingLasts is how long a refusal bounds a session's prompts. Its cause may pass, as a rate limit does.
const ceilingLasts = 15 * time.Minute

// mend changes the prompt if the provider has refused it for a reason that a cut can cure, and reports whether it did.
func (e *exchange) mend(ctx context.Context, response *http.Response, isOverflow bool) bool {
	switch {
	case isOverflow:
		return e.cutDeeper(ctx, response.StatusCode == http.StatusRequestEntityTooLarge)
	case e.isRewritten() && provider.RefusesThinking(response):
		// The thinking was signed over another prefix: on another branch, or under another model's rules.
		c, found := e.carryOver(e.budget(), byThinking)
		return found && e.applyIfSmaller(c)
	}
	return false
}

// cutDeeper answers a refusal of the prompt's tokens or of its bytes.
func (e *exchange) cutDeeper(ctx context.Context, ofBytes bool) bool {
	// The provider's real limit is somewhere below what it refused.
	const percentOfRefused = 90
	ceiling := &e.record.Ceiling
	ceiling.Until = time.Now().Add(ceilingLasts)
	if ofBytes {
		ceiling.Bytes = len(e.prompt.Body) * percentOfRefused / 100
	} else {
		fixed := e.request.Fixed()
		ceiling.Tokens = fixed + (e.prompt.Tokens-fixed)*percentOfRefused/100
	}
	e.gateway.config.Log.WarnContext(
		ctx,
		"the provider refused a prompt as too long, so the session's budget is lowered",
		"tenant",
		e.caller.tenant,
		"session",
		e.label(),
		"tokens",
		e.corrected(e.prompt.Tokens),
		"for",
		ceilingLasts,
	)
	c, found := e.findCut(ctx, e.budget(), ceiling.Tokens)
	return found && e.applyIfSmaller(c)
}

func (e *exchange) applyIfSmaller(c cut) bool {
	if len(e.request.Join(c.prefix).Body) >= len(e.prompt.Body) {
		return false
	}
	e.apply(c)
	return true
}
