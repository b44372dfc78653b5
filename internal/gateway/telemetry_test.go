package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

// traced starts a gateway and a worker. Its function stops the worker and returns the spans of both.
func traced(t *testing.T, config Config) (*scene, *replica, func() tracetest.SpanStubs) {
	t.Parallel()
	spans := tracetest.NewInMemoryExporter()
	config.Traces = sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans))
	s := newScene(t)
	stop := rig.Worker(t, s.broker, worker.Config{Tracer: config.Traces.Tracer("")})
	return s, s.gateway(config), func() tracetest.SpanStubs {
		stop()
		return spans.GetSpans()
	}
}

func TestOneTraceRunsFromTheRequestThroughThePhasesToTheUpstream(t *testing.T) {
	_, g, finish := traced(t, Config{})
	const traceID, agentSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	g.post(pathOf("chat"), long("chat"), "Traceparent", "00-"+traceID+"-"+agentSpan+"-01")
	spans := finish()
	var lineages []string
	for _, span := range spans {
		Equal(t, "the trace of "+span.Name, span.SpanContext.TraceID().String(), traceID)
		lineage := span.Name
		for span.Parent.SpanID().String() != agentSpan {
			at := slices.IndexFunc(spans, func(s tracetest.SpanStub) bool {
				return s.SpanContext.SpanID() == span.Parent.SpanID()
			})
			if at < 0 {
				t.Fatalf("%s has no parent", span.Name)
			}
			span = spans[at]
			lineage = strings.Fields(span.Name)[0] + " > " + lineage
		}
		lineages = append(lineages, lineage)
	}
	Has(t, strings.Join(lineages, "\n"), "gateway > upstream", "gateway > publish > process > prune_outputs")
}

func TestCredentialsAndQueriesAreInNoLogSpanOrMessage(t *testing.T) {
	s, g, finish := traced(t, Config{Access: Access{Tokens: twoTokens()}})
	messages := s.watch(">")
	send := func(token string, body []byte) reply {
		return g.post("/_token/"+token+"/v1/chat/completions?key=SECRET-query", body,
			"Authorization", "Bearer SECRET-bearer", "X-Api-Key", "SECRET-key", "Cookie", "SECRET-cookie")
	}
	got := send("acme-token", replace(long("chat"), "Go.", "PRIVATE words"))
	Equal(t, "status", got.status(), "compacted")
	Has(t, fmt.Sprint(got.attempts[0].URL, got.attempts[0].Header), "SECRET-query", "SECRET-bearer", "SECRET-cookie")
	Lacks(t, fmt.Sprint(got.attempts[0].URL, got.attempts[0].Header), "acme-token")
	send("acme-token", []byte(`{"messages":[{"role":"user","content":"PRIVATE words" PRIVATE`))
	send("acme-token", []byte(`{"messages":[{"role":"robot","content":"PRIVATE words"}]}`))
	refused := send("SECRET-guess", short("chat"))
	s.upstream.answerWith(func(http.ResponseWriter, received) { panic(http.ErrAbortHandler) })
	broken := send("acme-token", short("chat"))
	Equal(t, "code", broken.code, http.StatusBadGateway)

	page := httptest.NewRecorder()
	g.Sessions.Page(false).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	shown := fmt.Sprintf("%+v", finish()) + g.log.String() + page.Body.String() + refused.text + broken.text
	Has(t, shown, "compactd.gateway.status", "did not answer", "cannot be read", "tenant acme")
	Lacks(t, shown, "SECRET", "acme-token", "PRIVATE", "src/a_")

	var published strings.Builder
	for _, message := range messages() {
		fmt.Fprintln(&published, message.Subject, message.Header, string(message.Data))
	}
	Has(t, published.String(), "compact.prefix.acme.", "compact.request.")
	Lacks(t, published.String(), "SECRET", "acme-token")
}
