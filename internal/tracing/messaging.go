package tracing

import (
	"context"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
)

// Operation is a kind of messaging span.
type Operation struct {
	name, kindName string
	kind           trace.SpanKind
}

// The messaging operations.
var (
	Publish = Operation{"publish", "send", trace.SpanKindProducer}
	Process = Operation{"process", "process", trace.SpanKindConsumer}
	Receive = Operation{"receive", "receive", trace.SpanKindClient}
)

// Start begins a span for a subject that ends in a tenant and a job. It is
// named after the rest of the subject, so that names stay few.
func (o Operation) Start(
	ctx context.Context, tracer trace.Tracer, subject string, more ...attribute.KeyValue,
) (context.Context, trace.Span) {
	job := events.JobOf(subject)
	template := strings.TrimSuffix(subject, job.String()) + "{tenant}.{job}"
	messaging := trace.WithAttributes(
		MessagingSystem.String("nats"),
		OperationName.String(o.name),
		OperationType.String(o.kindName),
		Destination.String(subject),
		Template.String(template),
		MessageID.String(job.ID),
		Tenant.String(job.Tenant),
	)
	return tracer.Start(ctx, o.name+" "+template, trace.WithSpanKind(o.kind), trace.WithAttributes(more...), messaging)
}

// OfRequest returns the attributes that an operator searches an event by.
func OfRequest(r *events.Request) []attribute.KeyValue {
	attributes := []attribute.KeyValue{
		Attempt.Int(r.Attempt), Threshold.Int(r.Threshold), Target.Int(r.EffectiveTarget()),
	}
	ids := []attribute.KeyValue{Session.String(r.SessionID), Agent.String(r.AgentID), Batch.String(r.BatchID)}
	for _, id := range ids {
		if text := id.Value.AsString(); text != "" && len(text) <= events.MaxLabelBytes {
			attributes = append(attributes, id.Key.String(strings.ToValidUTF8(text, "?")))
		}
	}
	return attributes
}

// RecordResult puts a result on a span, and marks it as an error unless the transcript fits.
func RecordResult(span trace.Span, r *events.Result) {
	span.SetAttributes(Status.String(r.Status), TokensBefore.Int(r.TokensBefore),
		TokensAfter.Int(r.TokensAfter), LLMCalls.Int(r.LLMCalls))
	if code := events.CodeOf(r.Reason); code != "" {
		span.SetAttributes(Reason.String(string(code)))
		MarkError(span, code)
	}
}

// Inject writes the trace context of ctx into NATS headers.
func Inject(ctx context.Context, header map[string][]string) {
	propagation.TraceContext{}.Inject(ctx, Carrier(header))
}

// Extract returns ctx with the trace context of NATS headers.
func Extract(ctx context.Context, header map[string][]string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, Carrier(header))
}

// Carrier reads NATS headers in any letter case and writes them in lowercase.
// NATS keeps a header's case, so OpenTelemetry's HTTP carrier would miss "traceparent".
type Carrier map[string][]string

// Get returns the first value of a header.
func (c Carrier) Get(key string) string {
	for name, values := range c {
		if strings.EqualFold(name, key) && len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

// Set replaces a header, whatever case it had.
func (c Carrier) Set(key, value string) {
	maps.DeleteFunc(c, func(name string, _ []string) bool { return strings.EqualFold(name, key) })
	c[strings.ToLower(key)] = []string{value}
}

// Keys lists the headers.
func (c Carrier) Keys() []string { return slices.Collect(maps.Keys(c)) }
