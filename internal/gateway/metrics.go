package gateway

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
)

// instruments are the gateway's metrics.
type instruments struct {
	requests, compactions, estimated, reported metric.Int64Counter
	overflows, refusals, fallbacks             metric.Int64Counter
	putBack, reloadLoops                       metric.Int64Counter
	summaries, summaryTokens, searches         metric.Int64Counter
	waits                                      metric.Float64Histogram

	mu sync.Mutex
	// known holds the labels that have been given out, and models counts them for each tenant.
	known  map[series]labelSet
	models map[string]int
}

type labelSet = metric.MeasurementOption

type series struct{ tenant, model, mode string }

// What was done with a session: it could be cut, the policy's share left it out, or cuts were only counted.
const modeOn, modeOff, modeDryRun = "on", "off", "dry_run"

// Callers choose their models' names, so the series are bounded. A tenant cannot use up the others'.
const mostSeries, mostSeriesOfTenant = 500, 20

// labels calls a model or a tenant "other" once there are too many.
func (m *instruments) labels(tenant, model, mode string) labelSet {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := series{tenant, model, mode}
	if m.known[s] == nil && m.models[tenant] >= mostSeriesOfTenant {
		s.model = "other"
	}
	if m.known[s] == nil && len(m.known) >= mostSeries {
		s.tenant, s.model = "other", "other"
	}
	if m.known[s] == nil {
		m.known[s] = metric.WithAttributeSet(attribute.NewSet(
			attribute.String("tenant", s.tenant), attribute.String("model", s.model), attribute.String("mode", s.mode)))
		m.models[s.tenant]++
		m.startAtZero(context.Background(), m.known[s])
	}
	return m.known[s]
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
		known:       map[series]labelSet{},
		models:      map[string]int{},
		waits:       waits,
		requests:    counter("requests", "Requests, by format and by what was done to them."),
		compactions: counter("compactions", "Cuts applied, by what made them."),
		estimated:   counter("estimated_tokens", "Estimated prompt tokens, as agents sent them and as forwarded."),
		reported: counter("reported_tokens",
			"Prompt tokens as providers reported them. Cache reads and writes are parts."),
		overflows: counter("overflows", "Prompts that a provider refused as too long."),
		refusals: counter("refusals",
			"Prompts that a provider refused, by cause and by whether they were rewritten."),
		fallbacks: counter("fallbacks", "Rewritten prompts that were refused, and sent again without their cut."),
		summaries: counter("summaries", "Summaries asked for, by whose model and by outcome."),
		summaryTokens: counter("summary_tokens",
			"Tokens spent on summaries. Cache reads and writes are parts of the input."),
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
	return m, errors.Join(failed, err)
}

// startAtZero makes the series exist, since Prometheus does not see a series' first value as an increase.
func (m *instruments) startAtZero(ctx context.Context, of labelSet) {
	m.overflows.Add(ctx, 0, of)
	m.fallbacks.Add(ctx, 0, of)
	m.refusals.Add(ctx, 0, of, label("cause", string(provider.Unexplained)), label("rewritten", "true"))
	m.searches.Add(ctx, 0, of)
	m.summaries.Add(ctx, 0, of, label("by", SummarizerAgent), label("outcome", "written"))
	m.reloadLoops.Add(ctx, 0, of)
	m.prompt(ctx, of, 0, 0, 0)
	m.usage(ctx, of, provider.Usage{})
	for _, by := range []string{byEarlyJob, byJob, byGateway, byImages, byLateSummary, byIdle} {
		m.compactions.Add(ctx, 0, of, label("by", by))
	}
}

func label(name, value string) labelSet {
	return metric.WithAttributes(attribute.String(name, value))
}

func (m *instruments) request(ctx context.Context, of labelSet, route provider.Route, status string) {
	m.requests.Add(ctx, 1, of, label("format", cmp.Or(string(route.Format), "none")), label("status", status))
}

func (m *instruments) prompt(ctx context.Context, of labelSet, original, forwarded, putBack int) {
	m.estimated.Add(ctx, int64(original), of, label("prompt", "original"))
	m.estimated.Add(ctx, int64(forwarded), of, label("prompt", "forwarded"))
	m.putBack.Add(ctx, int64(putBack), of)
}

func (m *instruments) refusal(ctx context.Context, of labelSet, verdict provider.Verdict, isRewritten bool) {
	if verdict != provider.Accepted && verdict != provider.Unrelated {
		m.refusals.Add(ctx, 1, of, label("cause", string(verdict)), label("rewritten", strconv.FormatBool(isRewritten)))
	}
	if verdict.IsOverflow() {
		m.overflows.Add(ctx, 1, of)
	}
}

func (m *instruments) usage(ctx context.Context, of labelSet, usage provider.Usage) {
	m.reported.Add(ctx, int64(usage.Prompt), of, label("kind", "prompt"))
	m.reported.Add(ctx, int64(usage.CacheRead), of, label("kind", "cache_read"))
	m.reported.Add(ctx, int64(usage.CacheWrite), of, label("kind", "cache_write"))
}

func (m *instruments) summaryCost(ctx context.Context, of labelSet, by string, cost sessions.Summaries) {
	input := cost.Input
	for kind, tokens := range map[string]int{
		"input": input.Prompt, "cache_read": input.CacheRead, "cache_write": input.CacheWrite, "output": cost.Output,
	} {
		m.summaryTokens.Add(ctx, int64(tokens), of, label("by", by), label("kind", kind))
	}
}
