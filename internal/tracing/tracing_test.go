package tracing_test

import (
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tracing"
)

// recorded returns the span that start began.
func recorded(start func(trace.Tracer) trace.Span) sdktrace.ReadOnlySpan {
	recorder := tracetest.NewSpanRecorder()
	start(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("test")).End()
	return recorder.Ended()[0]
}

func text(attributes []attribute.KeyValue) string {
	set := attribute.NewSet(attributes...)
	return set.Encoded(attribute.DefaultEncoder())
}

func TestASpanIsNamedWithoutItsTenantAndJob(t *testing.T) {
	for name, c := range map[string]struct {
		operation tracing.Operation
		kind      trace.SpanKind
	}{
		"publish": {tracing.Publish, trace.SpanKindProducer},
		"process": {tracing.Process, trace.SpanKindConsumer},
		"receive": {tracing.Receive, trace.SpanKindClient},
	} {
		span := recorded(func(tracer trace.Tracer) trace.Span {
			_, span := c.operation.Start(t.Context(), tracer, "compact.result.acme.j1")
			return span
		})
		Equal(t, "name", span.Name(), name+" compact.result.{tenant}.{job}")
		Equal(t, name+": kind", span.SpanKind(), c.kind)
		Has(t, text(span.Attributes()), "compactd.tenant=acme", "messaging.message.id=j1")
	}
}

func TestOnlyShortValidIDsBecomeAttributes(t *testing.T) {
	const always = "compactd.attempt=1,%scompactd.target=50,compactd.threshold=100"
	for id, want := range map[string]string{
		"":      "",
		"s1":    "compactd.session_id=s1,",
		"s\xff": "compactd.session_id=s?,",
		strings.Repeat("s", events.MaxLabelBytes+1): "",
	} {
		request := &events.Request{Attempt: 1, Threshold: 100, SessionID: id}
		Equal(t, "attributes", text(tracing.OfRequest(request)), fmt.Sprintf(always, want))
	}
}

func TestAReasonMarksTheSpanWithItsCodeAlone(t *testing.T) {
	for reason, want := range map[string]sdktrace.Status{
		"":                           {Code: codes.Unset},
		"llm_auth: a private detail": {Code: codes.Error, Description: "llm_auth"},
	} {
		span := recorded(func(tracer trace.Tracer) trace.Span {
			_, span := tracer.Start(t.Context(), "job")
			tracing.RecordResult(span, &events.Result{Reason: reason})
			return span
		})
		Equal(t, "status", span.Status(), want)
		Lacks(t, text(span.Attributes()), "private")
	}
}

func TestATraceCrossesHeadersInAnyLetterCase(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	for _, name := range []string{"traceparent", "Traceparent", "TRACEPARENT"} {
		ctx := tracing.Extract(t.Context(), map[string][]string{name: {parent}})
		forwarded := map[string][]string{name: {"stale"}}
		tracing.Inject(ctx, forwarded)
		Equal(t, name, fmt.Sprint(forwarded), "map[traceparent:["+parent+"]]")
	}
}
