package gateway

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/room"
)

// servePrompt serves a request that holds a transcript.
func (v visit) servePrompt() {
	// A session that has reached the limit must still be able to send its history to its own compactor.
	limit := v.config.MaxBodyBytes
	body, err := v.readBody(limit + limit/8)
	defer body.release()
	if err != nil {
		v.refuseBody(body, err)
		return
	}
	e, err := v.newExchange(body.plain)
	switch {
	case int64(max(len(body.sent), len(body.plain))) > limit && (e == nil || !e.endsSession()):
		v.refuseBody(body, errTooLarge)
	case err != nil:
		v.config.Log.DebugContext(v.r.Context(), "forwarding a request that cannot be read", "cause", err)
		v.passThrough(withBody(v.r, body.sent), statusUnreadable, body.release)
	default:
		v.relay(v.r, func(out *http.Request) (*http.Response, error) {
			defer body.release()
			// The relay lasts as long as the response, so it must not keep the exchange once that is sent.
			defer func() { e = nil }()
			return e.forward(out, body.sent)
		})
	}
}

func (v visit) refuseBody(body *body, err error) {
	isOverALimit := errors.Is(err, errTooLarge) || errors.Is(err, room.ErrBusy)
	if isOverALimit && v.config.DryRun {
		v.passThrough(body.restore(v.w, v.r), statusUnreadable, body.release)
		return
	}
	body.release()
	if isOverALimit {
		v.discardBody()
	}
	if !errors.Is(err, errTooLarge) {
		v.refuse(refusalOfBody(err))
		return
	}
	v.count(v.caller.tenant, statusRefused)
	v.w.Header().Set(headerStatus, statusRefused)
	v.route.Provider.WriteOverflow(v.w, v.tooLarge())
}

// endsSession reports whether the request is one with which an agent drops its history.
func (e *exchange) endsSession() bool { return e.route.IsSideRequest || e.request.AsksForCompaction() }

// forward cuts the prompt if it must, and returns the provider's response once that has begun.
func (e *cutter) forward(out *http.Request, asSent []byte) (*http.Response, error) {
	ctx := out.Context()
	isDryRun := e.gateway.config.DryRun
	s := &sender{cutter: e}
	send := s.sendWhole
	isCompaction := e.request.AsksForCompaction() && !e.route.IsSideRequest && !isDryRun
	if !isCompaction {
		send = s.send
		e.prepare(ctx)
	}
	if isDryRun {
		e.keep(ctx) // no provider will see the cut
	}
	if accepted := out.Header.Get("Accept-Encoding"); accepted != "" {
		out.Header.Set("Accept-Encoding", provider.ReadableEncodings(accepted))
	}
	response, err := send(out, asSent)
	if s.verdict == provider.Accepted && !isCompaction {
		e.publishEarly(ctx)
	}
	e.report(ctx)
	if err == nil {
		s.describe(response)
	}
	return response, err
}

func (e *exchange) isRewritten() bool { return e.prompt.IsRewritten && !e.gateway.config.DryRun }

func (e *exchange) status() string {
	switch {
	case e.cutBy != "":
		return statusCompacted
	case e.record.Prefix.Covers > 0:
		return statusExtended
	}
	return statusUnchanged
}

// describe adds the gateway's headers to a response, and has its usage read as it passes.
func (e *sender) describe(response *http.Response) {
	g := e.gateway
	response.Header.Set(headerStatus, e.status())
	response.Header.Set(headerBefore, strconv.Itoa(e.corrected(e.request.Tokens())))
	response.Header.Set(headerAfter, strconv.Itoa(e.corrected(e.prompt.Tokens)))
	estimate := e.prompt.Tokens + g.config.Overhead
	if g.config.DryRun {
		response.Header.Set(headerDryRun, "true")
		estimate = e.request.Tokens() + g.config.Overhead
	}
	if e.route.IsSideRequest || response.StatusCode != http.StatusOK {
		return
	}
	ctx := response.Request.Context()
	session, labels, late := e.session, e.labels(), e.lateLesson()
	provider.Watch(response, e.route.Format, func(ending provider.Ending) {
		g.Sessions.AddUsage(session, ending.Usage, estimate)
		g.metrics.usage(ctx, labels, ending.Usage)
		if late != nil && ending.Verdict != provider.Accepted {
			late.learn(ctx, ending.Verdict)
		}
	})
}
