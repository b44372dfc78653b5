package gateway

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/room"
)

// servePrompt serves a request that holds a transcript.
func (g *Gateway) servePrompt(w http.ResponseWriter, r *http.Request, route provider.Route, caller caller) {
	// A session that has reached the limit must still be able to send its history to its own compactor.
	limit := g.config.MaxBodyBytes
	body, err := g.readBody(w, r, caller.tenant, limit+limit/8)
	defer body.release()
	var e *cutter
	var unreadable error
	if err == nil {
		e, unreadable = g.newExchange(r, route, caller, body.plain)
	}
	if err == nil && int64(max(len(body.sent), len(body.plain))) > limit && (e == nil || !e.endsSession()) {
		err = errTooLarge
	}
	switch {
	case err != nil:
		g.refuseBody(w, r, route, caller.tenant, body, err)
	case unreadable != nil:
		g.config.Log.DebugContext(r.Context(), "forwarding a request that cannot be read", "cause", unreadable)
		g.passThrough(w, withBody(r, body.sent), route, caller.tenant, statusUnreadable, body.release)
	default:
		// The relay lasts as long as the response, so it must not keep the exchange once that is sent.
		pending := &e
		g.relay(w, r, route, func(out *http.Request) (*http.Response, error) {
			defer body.release()
			defer func() { *pending = nil }()
			return (*pending).forward(out, body.sent)
		})
	}
}

func (g *Gateway) refuseBody(
	w http.ResponseWriter,
	r *http.Request,
	route provider.Route,
	tenant string,
	body *body,
	err error,
) {
	switch {
	case g.config.DryRun && (errors.Is(err, errTooLarge) || errors.Is(err, room.ErrBusy)):
		g.passThrough(w, body.restore(w, r), route, tenant, statusUnreadable, body.release)
	case errors.Is(err, errTooLarge):
		body.release()
		discard(w, r)
		g.metrics.request(r.Context(), g.metrics.labels(tenant, "", g.mode()), route, statusRefused)
		w.Header().Set(headerStatus, statusRefused)
		route.Provider.WriteOverflow(w, g.tooLarge())
	default:
		body.release()
		if errors.Is(err, room.ErrBusy) {
			discard(w, r)
		}
		g.refuse(w, r, route, refusalOfBody(err))
	}
}

// endsSession reports whether the request is one with which an agent drops its history.
func (e *exchange) endsSession() bool { return e.route.IsSideRequest || e.request.AsksForCompaction() }

// forward cuts the prompt if it must, and returns the provider's response once that has begun.
func (e *cutter) forward(out *http.Request, asSent []byte) (*http.Response, error) {
	ctx := out.Context()
	isDryRun := e.gateway.config.DryRun
	s := &sender{exchange: e.exchange, cutter: e}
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
	report(ctx, e.exchange, e.waited)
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
