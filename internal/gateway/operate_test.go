package gateway

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/compactd/compactd/internal/gateway/policy"
	"github.com/compactd/compactd/internal/llm"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/worker"
)

func (r *replica) follow(rules string) {
	p, err := policy.Parse("[[rule]]\n" + rules)
	Must(r.t, err)
	r.SetPolicy(p)
}

func TestASessionThatWasCutStaysOnWhateverThePolicy(t *testing.T) {
	_, g := start(t, Config{})
	g.follow("share = 0")
	mustBeSame(t, g.ask("chat", long("chat"), "unchanged").forwarded, long("chat"))
	Equal(t, "requests that were left out", g.counted("requests", modeOff), 1)

	g.follow("share = 100")
	cut := g.ask("chat", long("chat"), "compacted")
	g.follow("share = 0\nthreshold = 7000")
	mustExtend(t, cut.forwarded, g.ask("chat", grow("chat", long("chat"), "b", 1, work), "extended").forwarded)
	g.ask("chat", grow("chat", long("chat"), "b", 16, work), "compacted")

	a := newAgent("chat", "key").add(Work("start", 2, 50))
	rewound := a.with("key")
	g.follow("share = 100")
	Equal(t, "another session", a.add(Work("a", 18, 400)).send(g).status(), "compacted")
	g.follow("share = 0")
	Equal(t, "that session, rewound to before its cut", rewound.add(Work("b", 18, 400)).send(g).status(), "compacted")
}

func TestASessionThatIsLeftOutGetsTheProvidersOwnRefusal(t *testing.T) {
	s, g := start(t, Config{})
	g.follow("share = 0")
	s.upstream.answerWith(func(w http.ResponseWriter, _ received) {
		write(w, http.StatusBadRequest, `{"error":{"code":"context_length_exceeded"}}`)
	})
	got := g.post(pathOf("chat"), long("chat"))
	Equal(t, "attempts", len(got.attempts), 1)
	Equal(t, "refusals", g.counted("refusals", modeOff), 1)
}

func TestThePolicysThresholdGoesByModelAndYieldsToAHeader(t *testing.T) {
	_, g := start(t, Config{Access: Access{AllowThreshold: true}})
	g.follow("model = 'roomy-*'\nthreshold = 100000")
	roomy := with(long("chat"), "model", "roomy-1")
	g.ask("chat", roomy, "unchanged")
	Equal(t, "with a header", g.post(pathOf("chat"), roomy, headerThreshold, "5000").status(), "compacted")
	g.ask("chat", long("chat"), "compacted")
}

func TestMetricsNameTenantsModelsAndDryRunsWithinABound(t *testing.T) {
	_, g := start(t, Config{DryRun: true, Access: Access{Tokens: twoTokens()}})
	const models = 2 * mostSeriesOfTenant
	for i := range models {
		g.post(pathOf("chat"), with(short("chat"), "model", fmt.Sprint("m", i)), headerToken, "acme-token")
	}
	Equal(t, "the tenant's", g.counted("requests", "acme"), models)
	Equal(t, "dry runs", g.counted("requests", modeDryRun), models)
	Equal(t, "the first model's", g.counted("requests", "m0"), 1)
	Equal(t, "those past the bound", g.counted("requests", "other"), models-mostSeriesOfTenant)
	for i := range 2 * mostSeries {
		g.metrics.labels(fmt.Sprint("t", i), "m", modeOn)
	}
	Equal(t, "the series", len(g.metrics.known), mostSeries+1)
}

func TestACutLinksToTheJobOfAnEarlierRequest(t *testing.T) {
	t.Parallel()
	exported := tracetest.NewInMemoryExporter()
	traces := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exported))
	s := newScene(t)
	stop := rig.Worker(t, s.broker, worker.Config{
		Tracer: traces.Tracer(""), Summarizer: rig.Summarizer(t, NewLLM(t, nil), llm.Config{}),
	})
	g := s.gateway(Config{Traces: traces})
	body := Render("chat", User("Go."))
	for round := range 30 {
		body = grow("chat", body, fmt.Sprint("t", round), 1, chat)
		g.ask("chat", body)
	}
	job := regexp.MustCompile(`msg=compacted .* job=(\S+) .* by=early_job`).FindStringSubmatch(g.log.String())
	if job == nil {
		t.Fatal("the log names no early job:\n" + g.log.String())
	}
	stop()
	spans := exported.GetSpans()
	span := spans[slices.IndexFunc(spans, func(s tracetest.SpanStub) bool {
		return s.Name == "gateway" && strings.Contains(fmt.Sprint(s.Attributes), job[1])
	})]
	linked := span.Links[0].SpanContext.TraceID()
	Equal(t, "that the job is in the cut's own trace", linked == span.SpanContext.TraceID(), false)
	Equal(t, "that the linked trace has the job", slices.ContainsFunc(spans, func(s tracetest.SpanStub) bool {
		return s.SpanContext.TraceID() == linked && slices.Contains(s.Attributes, tracing.MessageID.String(job[1]))
	}), true)
	for _, s := range spans {
		if s.Name == "gateway" {
			Lacks(t, fmt.Sprint(s.Attributes), string(tracing.LLMCalls))
		}
	}
}
