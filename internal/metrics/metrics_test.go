package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/metrics"
	. "github.com/compactd/compactd/internal/testkit"
)

// series runs record, and returns each series that is not zero, sorted, and how many there are in all.
func series(t *testing.T, record func(*metrics.Recorder)) (nonZero string, all int) {
	t.Helper()
	reader := sdkmetric.NewManualReader()
	recorder, err := metrics.New(t.Context(), sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("test"))
	Must(t, err)
	record(recorder)
	var collected metricdata.ResourceMetrics
	Must(t, reader.Collect(t.Context(), &collected))

	var lines []string
	for _, m := range collected.ScopeMetrics[0].Metrics {
		add := func(labels attribute.Set, value float64) {
			all++
			if value != 0 {
				name := strings.TrimPrefix(m.Name, "compactd.")
				lines = append(lines, fmt.Sprintf("%s{%s} %v", name, labels.Encoded(attribute.DefaultEncoder()), value))
			}
		}
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, float64(point.Value))
			}
		case metricdata.Gauge[int64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, float64(point.Value))
			}
		case metricdata.Gauge[float64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, point.Value)
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, point.Sum)
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "; "), all
}

func queueOf(queue metrics.Queue, err error) func(context.Context) (metrics.Queue, error) {
	return func(context.Context) (metrics.Queue, error) { return queue, err }
}

func TestWhatEachEventRecords(t *testing.T) {
	ctx := t.Context()
	answered := func(result events.Result) func(*metrics.Recorder) {
		return func(r *metrics.Recorder) { r.Answered(ctx, events.Live, "acme", &result) }
	}
	for name, c := range map[string]struct {
		record func(*metrics.Recorder)
		want   string
	}{
		"a first delivery records its wait": {
			func(r *metrics.Recorder) { r.Delivered(ctx, events.PrePass, events.Live, 1, 2*time.Second) },
			"queue.wait{lane=live,stage=prepass} 2",
		},
		"a clock that is behind records no negative wait": {
			func(r *metrics.Recorder) { r.Delivered(ctx, events.PrePass, events.Live, 1, -time.Second) },
			"",
		},
		"a later delivery is only counted": {
			func(r *metrics.Recorder) { r.Delivered(ctx, events.Summarize, events.Batch, 2, time.Second) },
			"redeliveries{lane=batch,stage=summarize} 1",
		},
		"pruning that was enough avoided the LLM": {
			answered(events.Result{Status: events.Pruned}),
			"jobs{lane=live,status=pruned} 1; llm.avoided{lane=live} 1",
		},
		"pruning in place of a needed summary did not": {
			answered(events.Result{Status: events.Pruned, LLMNeeded: true}),
			"jobs{lane=live,status=pruned} 1",
		},
		"a result records its tokens": {
			answered(events.Result{Status: events.Summarized, TokensBefore: 9, TokensAfter: 4}),
			"jobs{lane=live,status=summarized} 1; " +
				"tokens{direction=in,lane=live,tenant=acme} 9; tokens{direction=out,lane=live,tenant=acme} 4",
		},
		"a failed job records its phases but no tokens": {
			answered(events.Result{
				Status: events.Failed, TokensBefore: 9, Phases: []events.Phase{{Name: "p", MS: 500}},
			}),
			"jobs{lane=live,status=failed} 1; phase.duration{phase=p} 0.5",
		},
		"a dead letter": {
			func(r *metrics.Recorder) { r.DeadLettered(ctx, events.Batch) },
			"dead_letters{lane=batch} 1",
		},
		"a failed call, with a negative count from the provider": {
			func(r *metrics.Recorder) { r.Called(ctx, 7, -1, events.LLMAuth) },
			"llm.calls{} 1; llm.errors{reason=llm_auth} 1; llm.tokens{direction=in} 7",
		},
		"the queue": {
			func(r *metrics.Recorder) {
				Must(t, r.WatchQueue(queueOf(metrics.Queue{
					Queues:  []metrics.Depth{{Stage: "prepass", Lane: events.Live, Backlog: 3, OldestSeconds: 7}},
					Storage: []metrics.Usage{{Stream: "S", Bytes: 4, Limit: 9}},
				}, nil)))
			},
			"backlog{lane=live,stage=prepass} 3; oldest_job.age{lane=live,stage=prepass} 7; " +
				"storage.limit{stream=S} 9; storage.used{stream=S} 4",
		},
		"a job that is retried counts until it ends": {
			func(r *metrics.Recorder) {
				r.Retrying(ctx, events.Live, 1)
				r.Retrying(ctx, events.Batch, 1)
				r.Retrying(ctx, events.Batch, -1)
			},
			"jobs.retrying{lane=live} 1",
		},
		"an unreadable backlog does not fail the scrape": {
			func(r *metrics.Recorder) { Must(t, r.WatchQueue(queueOf(metrics.Queue{}, errors.New("no server")))) },
			"",
		},
	} {
		got, _ := series(t, c.record)
		Equal(t, name, got, c.want)
		c.record(nil) // a nil Recorder must take every call
	}
}

func TestTheSeriesThatAlertsReadExistBeforeTheirFirstEvent(t *testing.T) {
	_, before := series(t, func(*metrics.Recorder) {})
	_, after := series(t, func(r *metrics.Recorder) {
		r.Answered(t.Context(), events.Batch, "acme", &events.Result{Status: events.Failed})
		r.Delivered(t.Context(), events.Summarize, events.Live, 2, 0)
		r.DeadLettered(t.Context(), events.Live)
		r.Called(t.Context(), 1, 1, events.LLMQuota)
	})
	Equal(t, "series", after, before)
}

func TestTenantsBeyondTheBoundAreCountedTogether(t *testing.T) {
	got, _ := series(t, func(r *metrics.Recorder) {
		for n := range 600 {
			r.Answered(
				t.Context(),
				events.Live,
				strconv.Itoa(n),
				&events.Result{Status: events.Pruned, TokensBefore: 1},
			)
		}
	})
	Has(t, got, "tenant=499} 1;", "tenant=other} 100")
}
