package gateway

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/provider"
)

// instruments are the gateway's metrics. No label holds a session, a model or a tenant, so the series are few.
type instruments struct {
	requests, compactions, estimated, reported metric.Int64Counter
	overflows, refusals, fallbacks             metric.Int64Counter
	putBack, reloadLoops                       metric.Int64Counter
	summaries, summaryTokens, searches         metric.Int64Counter
	waits                                      metric.Float64Histogram
}

func newInstruments(meter metric.Meter, isConnected func() bool) (*instruments, error) {
	const prefix = "compactd.gateway."
	waits, failed := meter.Float64Histogram(prefix+"wait", metric.WithUnit("s"),
		metric.WithDescription("How long a request waited for its cut."),
		metric.WithExplicitBucketBoundaries(0.01, 0.05, 0.1, 0.25, 1, 2.5, 5, 15, 60))
	counter := func(name, description string) metric.Int64Counter {
		c, err := meter.Int64Counter(prefix+name, metric.WithDescription(description))
		failed = errors.Join(failed, err)
		return c
	}
	m := &instruments{
		waits:       waits,
		requests:    counter("requests", "Requests, by format and by what was done to them."),
		compactions: counter("compactions", "Cuts applied, by what made them."),
		estimated:   counter("estimated_tokens", "Estimated prompt tokens, as agents sent them and as forwarded."),
		reported: counter(
			"reported_tokens",
			"Prompt tokens as providers reported them. Cache reads and writes are parts.",
		),
		overflows: counter("overflows", "Prompts that a provider refused as too long."),
		refusals: counter(
			"refusals",
			"Prompts that a provider refused, by cause and by whether they were rewritten.",
		),
		fallbacks: counter("fallbacks", "Rewritten prompts that were refused, and sent again without their cut."),
		summaries: counter("summaries", "Summaries asked for, by whose model and by outcome."),
		summaryTokens: counter(
			"summary_tokens", "Tokens spent on summaries. Cache reads and writes are parts of the input.",
		),
		searches:    counter("searches", "Searches of earlier turns that were answered."),
		putBack:     counter("put_back", "Skills and files whose text was put back after a reload."),
		reloadLoops: counter("reload_loops", "Requests in which an agent loaded one skill or file yet again."),
	}
	_, err := meter.Int64ObservableGauge(prefix+"connected", metric.WithDescription("1 while connected to NATS."),
		metric.WithInt64Callback(func(_ context.Context, gauge metric.Int64Observer) error {
			connected := int64(0)
			if isConnected() {
				connected = 1
			}
			gauge.Observe(connected)
			return nil
		}))
	if failed = errors.Join(failed, err); failed != nil {
		return nil, failed
	}
	m.startAtZero(context.Background())
	return m, nil
}

// startAtZero makes the series exist, since Prometheus does not see a series' first value as an increase.
func (m *instruments) startAtZero(ctx context.Context) {
	m.overflows.Add(ctx, 0)
	m.fallbacks.Add(ctx, 0)
	m.searches.Add(ctx, 0)
	m.summaries.Add(ctx, 0, label("by", SummarizerAgent), label("outcome", "written"))
	m.reloadLoops.Add(ctx, 0)
	m.prompt(ctx, 0, 0, 0)
	m.usage(ctx, provider.Usage{})
	for _, by := range []string{byEarlyJob, byJob, byGateway, byImages, byLateSummary, byIdle} {
		m.compactions.Add(ctx, 0, label("by", by))
	}
}

func label(name, value string) metric.MeasurementOption {
	return metric.WithAttributes(attribute.String(name, value))
}

func (m *instruments) request(ctx context.Context, route provider.Route, status string) {
	m.requests.Add(ctx, 1, label("format", cmp.Or(string(route.Format), "none")), label("status", status))
}

func (m *instruments) prompt(ctx context.Context, original, forwarded, putBack int) {
	m.estimated.Add(ctx, int64(original), label("prompt", "original"))
	m.estimated.Add(ctx, int64(forwarded), label("prompt", "forwarded"))
	m.putBack.Add(ctx, int64(putBack))
}

func (m *instruments) refusal(ctx context.Context, verdict provider.Verdict, isRewritten bool) {
	if verdict != provider.Accepted && verdict != provider.Unrelated {
		m.refusals.Add(ctx, 1, label("cause", string(verdict)), label("rewritten", strconv.FormatBool(isRewritten)))
	}
	if verdict.IsOverflow() {
		m.overflows.Add(ctx, 1)
	}
}

func (m *instruments) usage(ctx context.Context, usage provider.Usage) {
	m.reported.Add(ctx, int64(usage.Prompt), label("kind", "prompt"))
	m.reported.Add(ctx, int64(usage.CacheRead), label("kind", "cache_read"))
	m.reported.Add(ctx, int64(usage.CacheWrite), label("kind", "cache_write"))
}

func (m *instruments) compaction(ctx context.Context, by string, waited time.Duration) {
	m.compactions.Add(ctx, 1, label("by", by))
	m.waits.Record(ctx, waited.Seconds())
}

func (m *instruments) summary(ctx context.Context, by string, cost spent, failure events.Code) {
	m.summaries.Add(ctx, 1, label("by", by), label("outcome", cmp.Or(string(failure), "written")))
	for kind, tokens := range map[string]int{
		"input": cost.Prompt, "cache_read": cost.CacheRead, "cache_write": cost.CacheWrite, "output": cost.output,
	} {
		m.summaryTokens.Add(ctx, int64(tokens), label("by", by), label("kind", kind))
	}
}
