// Package tracing holds what every span needs: the attribute keys and the
// carrier for NATS headers. It uses only OpenTelemetry's API, so agents can
// import it; the SDK is set up by package export.
package tracing

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// Scope names compactd's tracer and meter.
const Scope = "github.com/compactd/compactd"

// Keys for finding a job. No attribute ever holds a transcript's text.
const (
	Tenant     attribute.Key = "compactd.tenant"
	Lane       attribute.Key = "compactd.lane"
	Stage      attribute.Key = "compactd.stage"
	Session    attribute.Key = "compactd.session_id"
	Agent      attribute.Key = "compactd.agent_id"
	Batch      attribute.Key = "compactd.batch_id"
	Attempt    attribute.Key = "compactd.attempt"
	Deliveries attribute.Key = "compactd.deliveries"
	Status     attribute.Key = "compactd.status"
	Reason     attribute.Key = "compactd.reason"
	Outcome    attribute.Key = "compactd.outcome"
)

// Keys for what a job or a phase did.
const (
	Phase          attribute.Key = "compactd.phase"
	Threshold      attribute.Key = "compactd.threshold"
	Target         attribute.Key = "compactd.target"
	TokensBefore   attribute.Key = "compactd.tokens_before"
	TokensAfter    attribute.Key = "compactd.tokens_after"
	BlocksReplaced attribute.Key = "compactd.blocks_replaced"
	BlocksRemoved  attribute.Key = "compactd.blocks_removed"
	SkillsPruned   attribute.Key = "compactd.skills_pruned"
	LLMCalls       attribute.Key = "compactd.llm_calls"
)

// Keys from OpenTelemetry's conventions for messaging, HTTP and model calls.
const (
	ErrorType       attribute.Key = "error.type"
	MessagingSystem attribute.Key = "messaging.system"
	OperationName   attribute.Key = "messaging.operation.name"
	OperationType   attribute.Key = "messaging.operation.type"
	Destination     attribute.Key = "messaging.destination.name"
	Template        attribute.Key = "messaging.destination.template"
	MessageID       attribute.Key = "messaging.message.id"
	HTTPStatus      attribute.Key = "http.response.status_code"
	ResendCount     attribute.Key = "http.request.resend_count"
	GenAIOperation  attribute.Key = "gen_ai.operation.name"
	GenAIProvider   attribute.Key = "gen_ai.provider.name"
	GenAIModel      attribute.Key = "gen_ai.request.model"
	GenAIInput      attribute.Key = "gen_ai.usage.input_tokens"
	GenAIOutput     attribute.Key = "gen_ai.usage.output_tokens"
	GenAIFinish     attribute.Key = "gen_ai.response.finish_reasons"
)

// MarkError marks a span as failed. It takes a stable code, because an error's text could quote a transcript.
func MarkError[Code ~string](span trace.Span, code Code) {
	span.SetAttributes(ErrorType.String(string(code)))
	span.SetStatus(codes.Error, string(code))
}
