package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/tracing"
)

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // or it would ask for gzip by itself, and hand on other bytes than it got
	transport.MaxIdleConns = 0
	transport.MaxIdleConnsPerHost = 256
	return transport
}

// roundTripper sends a request upstream, perhaps more than once.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// passThrough forwards a request without reading its body.
func (g *Gateway) passThrough(w http.ResponseWriter, r *http.Request, route provider.Route, status string) {
	g.metrics.request(r.Context(), route, status)
	g.relay(w, r, route, func(out *http.Request) (*http.Response, error) {
		response, err := g.callUpstream(out)
		if err == nil {
			response.Header.Set(headerStatus, status)
		}
		return response, err
	})
}

// relay points a request at its upstream, and copies the response to the agent as it arrives.
func (g *Gateway) relay(w http.ResponseWriter, r *http.Request, route provider.Route, send roundTripper) {
	proxy := httputil.ReverseProxy{
		Rewrite:       func(p *httputil.ProxyRequest) { g.rewrite(p, route.Upstream) },
		Transport:     send,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(g.config.Log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if errors.Is(r.Context().Err(), context.Canceled) {
				return // the agent has left
			}
			// A transport's error names the upstream's host, but no path, query or header.
			g.config.Log.WarnContext(
				r.Context(),
				"the upstream did not answer",
				"provider",
				route.Provider.Name,
				"error",
				err,
			)
			route.Provider.WriteError(w, http.StatusBadGateway, "the upstream did not answer: "+err.Error())
		},
	}
	proxy.ServeHTTP(w, r)
}

func (g *Gateway) rewrite(p *httputil.ProxyRequest, upstream *url.URL) {
	// The proxy drops these, in case the client forged them. The gateway only relays what it was sent.
	p.Out.URL.RawQuery = p.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := p.In.Header[name]; sent {
			p.Out.Header[name] = values
		}
	}
	p.SetURL(upstream)
	own := []string{headerToken, headerBypass, headerThreshold, headerTenant, headerSession, headerPurpose}
	for _, name := range own {
		p.Out.Header.Del(name)
	}
	p.Out.Header.Add(headerHop, g.id)
}

// callUpstream has a span that lasts until the response's headers have come.
func (g *Gateway) callUpstream(out *http.Request) (*http.Response, error) {
	_, span := g.tracer.Start(out.Context(), "upstream", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("server.address", out.URL.Hostname())))
	defer span.End()
	response, err := g.transport.RoundTrip(out)
	if err != nil {
		tracing.MarkError(span, "no_response")
		return nil, err
	}
	span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode))
	return response, nil
}

// withBody returns a copy of a request that sends the given bytes, and can send them again on a new connection.
func withBody(out *http.Request, body []byte) *http.Request {
	out = out.Clone(out.Context())
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	out.Body, _ = out.GetBody()
	if len(body) == 0 {
		out.Body = http.NoBody
	}
	out.ContentLength = int64(len(body))
	out.TransferEncoding = nil
	out.Header.Del("Expect") // the agent has been told to go on already
	return out
}
