package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/tracing"
)

const (
	// providerSilence is how long a provider may send nothing. A reply that is not streamed can take ten minutes.
	providerSilence = 15 * time.Minute
	// agentSilence is how long an agent may leave a piece of a response unread.
	agentSilence = 2 * time.Minute
)

var errSilent = errors.New("it was silent for " + providerSilence.String())

// patientWriter ends a response that the agent has stopped reading.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(p []byte) (int, error) {
	// A writer that cannot set deadlines does without.
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(agentSilence))
	return w.ResponseWriter.Write(p)
}

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// patientBody ends a response that the provider has stopped sending.
type patientBody struct {
	io.ReadCloser
	silence *time.Timer
}

func (b patientBody) Read(p []byte) (int, error) {
	b.silence.Reset(providerSilence)
	defer b.silence.Stop()
	return b.ReadCloser.Read(p)
}

// roundTripper sends a request upstream, perhaps more than once.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// passThrough forwards a request without reading its body. It calls
// onAnswer, unless that is nil, once the response has begun.
func (v visit) passThrough(r *http.Request, status string, onAnswer func()) {
	v.count(v.caller.tenant, status)
	v.relay(r, func(out *http.Request) (*http.Response, error) {
		response, err := v.callUpstream(out)
		if forgetBody(r); onAnswer != nil {
			onAnswer()
		}
		if err == nil {
			response.Header.Set(headerStatus, status)
		}
		return response, err
	})
}

// relay points a request at its upstream, and copies the response to the agent as it arrives.
func (v visit) relay(r *http.Request, send roundTripper) {
	log, p := v.config.Log, v.route.Provider
	proxy := httputil.ReverseProxy{
		Rewrite:       v.rewrite,
		Transport:     send,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if errors.Is(r.Context().Err(), context.Canceled) {
				return // the agent has left
			}
			// A transport's error names the upstream's host, but no path, query or header.
			log.WarnContext(r.Context(), "the upstream did not answer", "provider", p.Name, "error", err)
			p.WriteError(w, http.StatusBadGateway, "the upstream did not answer: "+err.Error())
		},
	}
	proxy.ServeHTTP(v.w, r)
	// The response's end is still to be written, perhaps long after its last piece.
	_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(agentSilence))
}

func (v visit) rewrite(p *httputil.ProxyRequest) {
	// The proxy drops these, in case the client forged them. The gateway only relays what it was sent.
	p.Out.URL.RawQuery = p.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := p.In.Header[name]; sent {
			p.Out.Header[name] = values
		}
	}
	if v.route.RewritePath != nil {
		p.Out.URL.Path, p.Out.URL.RawPath = v.route.RewritePath(p.Out.URL.Path), ""
	}
	p.SetURL(v.route.Upstream)
	own := []string{headerToken, headerBypass, headerThreshold, headerTenant, headerSession, headerPurpose}
	for _, name := range own {
		p.Out.Header.Del(name)
	}
	p.Out.Header.Add(headerHop, v.id)
}

// callUpstream has a span that lasts until the response's headers have come.
func (g *Gateway) callUpstream(out *http.Request) (*http.Response, error) {
	_, span := g.tracer.Start(out.Context(), "upstream", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("server.address", out.URL.Hostname())))
	defer span.End()
	if err := g.sign(out); err != nil {
		return nil, err
	}
	// The transport's own limit would start only once the provider has read the whole request.
	ctx, giveUp := context.WithCancelCause(out.Context())
	silence := time.AfterFunc(providerSilence, func() { giveUp(errSilent) })
	response, err := g.transport.RoundTrip(out.WithContext(ctx))
	silence.Stop()
	forgetBody(out)
	if err != nil {
		tracing.MarkError(span, "no_response")
		return nil, err
	}
	span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode))
	if response.StatusCode != http.StatusSwitchingProtocols { // whose body can be written too
		response.Body = patientBody{response.Body, silence}
	}
	return response, nil
}
