package gateway

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/compactd/compactd/internal/gateway/provider"
)

// servePrompt serves a request that holds a transcript.
func (g *Gateway) servePrompt(w http.ResponseWriter, r *http.Request, route provider.Route, caller caller) {
	ctx := r.Context()
	body, err := g.readBody(w, r)
	defer body.release()
	switch {
	case g.config.DryRun && (errors.Is(err, errTooLarge) || errors.Is(err, errBusy)):
		g.passThrough(w, body.restore(w, r), route, statusUnreadable)
		return
	case errors.Is(err, errTooLarge):
		discard(r)
		g.metrics.request(ctx, route, statusRefused)
		w.Header().Set(headerStatus, statusRefused)
		route.Provider.WriteOverflow(w, g.tooLarge())
		return
	case err != nil:
		discard(r)
		g.refuse(w, r, route, refusalOfBody(err))
		return
	}

	e, err := g.newExchange(r, route, caller, body.plain)
	if err != nil {
		g.config.Log.DebugContext(ctx, "forwarding a request that cannot be read", "cause", err)
		g.passThrough(w, withBody(r, body.sent), route, statusUnreadable)
		return
	}
	isCompaction := (route.IsCompaction || !route.IsSideRequest && e.request.AsksForCompaction()) && !g.config.DryRun
	if !isCompaction {
		e.prepare(ctx)
	}
	if g.config.DryRun {
		e.keep(ctx) // no provider will see the cut
	}
	g.relay(w, r, route, func(out *http.Request) (*http.Response, error) {
		if accepted := out.Header.Get("Accept-Encoding"); accepted != "" {
			out.Header.Set("Accept-Encoding", provider.ReadableEncodings(accepted))
		}
		s := &sender{exchange: e.exchange, cutter: e}
		send := s.send
		if isCompaction {
			send = s.sendWhole
		}
		response, err := send(out, body.sent)
		if s.verdict == provider.Accepted && !isCompaction {
			e.publishEarly(ctx)
		}
		report(ctx, e.exchange, e.waited)
		if err == nil {
			s.describe(response)
		}
		return response, err
	})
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
	provider.Watch(response, e.route.Format, func(ending provider.Ending) {
		g.Sessions.AddUsage(e.session, ending.Usage, estimate)
		g.metrics.usage(ctx, ending.Usage)
		e.learnTooLate(ctx, ending.Verdict)
	})
}
