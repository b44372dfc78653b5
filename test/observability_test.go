package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

var jaeger = flag.String("jaeger", "",
	`run against a real Jaeger: the path of a v2 binary, or "build", which takes some minutes`)

func get(url string) (status int, body string) {
	response, err := http.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func TestMetricsHealthAndLogs(t *testing.T) {
	t.Parallel()
	server := rig.Configured(t, rig.TempFile(t, []byte("max_payload: 1MB")))
	standIn := NewLLM(t, func(a Asked) Answer { return Answer{Text: Summary, Status: map[int]int{1: 503}[a.N]} })
	// A collector that accepts connections and never answers.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer func() { Must(t, silent.Close()) }()
	w, url := rig.StartWorker(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+silent.Addr().String(),
		"--nats", server.ClientURL(), "--log-format=json", "--llm-model=m", "--llm-base-url", standIn.URL)
	monitor := "http://" + w.Await(t, `"http":"([^"]+)"`)

	rig.Publisher(t, "compact", example, "--threshold=5000", "--nats", url, "--job=my-job",
		"--session-id=my-session").Exits(t, 0)
	rig.Publisher(t, "compact", rig.TempFile(t, talk("t")), "--threshold=3000", "--nats",
		url, "--lane=batch").Exits(t, 0)
	var metrics string
	rig.Eventually(t, "the second job is counted", func() bool {
		_, metrics = get(monitor + "/metrics")
		return strings.Contains(metrics, `compactd_phase_duration_seconds_count{phase="summarize"} 1`)
	})
	Has(t, metrics, `compactd_jobs_total{lane="live",status="pruned"} 1`,
		`compactd_jobs_total{lane="batch",status="summarized"} 1`,
		"compactd_llm_calls_total 2", `compactd_llm_errors_total{reason="llm_unavailable"} 1`,
		`compactd_llm_avoided_total{lane="live"} 1`,
		`compactd_queue_wait_seconds_count{lane="batch",stage="summarize"} 1`)
	rig.Eventually(t, "the queue's gauges are read within a scrape", func() bool {
		_, metrics = get(monitor + "/metrics")
		return strings.Contains(metrics, "compactd_backlog")
	})
	Has(t, metrics, `compactd_oldest_job_age_seconds{lane="live",stage="summarize"}`,
		`compactd_storage_used_bytes{stream="COMPACT_RESULT"}`, `compactd_storage_limit_bytes{stream="COMPACT_RESULT"}`)
	Lacks(t, metrics, "my-job", "my-session")
	w.Await(t, `"job done".*"job":"my-job".*"trace_id":"([0-9a-f]{32})"`)

	status := func(path string) int { code, _ := get(monitor + path); return code }
	Equal(t, "ready", status("/readyz"), http.StatusOK)
	server.Shutdown()
	rig.Eventually(t, "not ready without NATS", func() bool {
		return status("/readyz") == http.StatusServiceUnavailable
	})
	Equal(t, "alive all the same", status("/healthz"), http.StatusOK)
	Equal(t, "exit code", w.Stop(syscall.SIGTERM), 0)
}

func TestTheGoExampleCompactsInTheBackground(t *testing.T) {
	t.Parallel()
	_, url := rig.StartWorker(t, "--embedded", "--listen=127.0.0.1:0")
	agent := exec.Command("go", "run", "../examples/agent")
	agent.Env = append(agent.Environ(), "NATS_URL="+url)
	Has(t, rig.Finish(t, agent).Exits(t, 0).Out, ": pruned, ", "newer messages")
}

const jaegerConfig = `
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines: {traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}}
  telemetry: {metrics: {level: none}}
extensions:
  jaeger_storage: {backends: {store: {memory: {max_traces: 100}}}}
  jaeger_query: {storage: {traces: store}, enable_tracing: false, http: {endpoint: "%s"}, grpc: {endpoint: "%s"}}
receivers: {otlp: {protocols: {http: {endpoint: "%s"}}}}
exporters: {jaeger_storage_exporter: {trace_storage: store}}
`

func jaegerBinary(t *testing.T) string {
	t.Helper()
	if *jaeger != "build" {
		return *jaeger
	}
	const command = "github.com/jaegertracing/jaeger/cmd/jaeger"
	dir := t.TempDir()
	for _, args := range [][]string{
		{"mod", "init", "jaeger"}, {"get", "-tool", command + "@v1.75.0"}, {"build", command},
	} {
		rig.Finish(t, exec.Command("go", append([]string{"-C", dir}, args...)...)).Exits(t, 0)
	}
	return filepath.Join(dir, "jaeger")
}

// jaegerSpans reads a trace back through Jaeger's API.
func jaegerSpans(query, traceID string) (spans []Span) {
	var answer struct {
		Data []struct {
			Spans []struct {
				SpanID, OperationName string
				References            []struct{ SpanID string }
			}
		}
	}
	if _, body := get("http://" + query + "/api/traces/" + traceID); json.Unmarshal([]byte(body), &answer) != nil ||
		len(answer.Data) == 0 {
		return nil
	}
	for _, found := range answer.Data[0].Spans {
		span := Span{ID: found.SpanID, Name: found.OperationName}
		for _, parent := range found.References {
			span.Parent = parent.SpanID
		}
		spans = append(spans, span)
	}
	return spans
}

// startJaeger returns the address of its API, and the setting that sends it traces.
func startJaeger(t *testing.T) (query, traced string) {
	t.Helper()
	if *jaeger == "" {
		t.Skip("pass -jaeger PATH or -jaeger build")
	}
	address := func() string { return fmt.Sprint("127.0.0.1:", rig.FreePort(t)) }
	query, otlp := address(), address()
	rig.Start(t, exec.Command(jaegerBinary(t), "--config",
		rig.TempFile(t, fmt.Appendf(nil, jaegerConfig, query, address(), otlp)))).Await(t, "(Everything is ready)")
	return query, "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + otlp
}

func TestACutLeadsToItsJobInARealJaeger(t *testing.T) {
	query, traced := startJaeger(t)
	g := rig.Start(t, rig.Command(t, "gateway", traced, "--listen=127.0.0.1:0", "--upstream", newMirror(t).url,
		"--threshold=6000", "--wait=1m", "--llm-model=m", "--llm-base-url", NewLLM(t, nil).URL))
	url := g.Await(t, `gateway ready\W+url=(\S+) `)
	body := Render("chat", User("Go."))
	for round := range 30 {
		tag := fmt.Sprint("t", round, "x")
		body = Continue("chat", body, tag, Talk(tag, 1, 400))
		_, err := tryPrompt(t.Context(), url, "chat", body)
		Must(t, err)
	}
	jobsTrace := g.Await(t, `job_trace_id=(\w+) by=early_job`)
	g.Stop(syscall.SIGTERM)

	search := "http://" + query + `/api/traces?service=compactd-gateway&tag=compactd.gateway.cut_by:early_job`
	rig.Eventually(t, "a search for cuts finds a link to the job's trace", func() bool {
		_, found := get(search)
		return strings.Contains(found, `"refType":"FOLLOWS_FROM","traceID":"`+jobsTrace)
	})
	rig.Eventually(t, "that trace has the summary", func() bool {
		return strings.Contains(fmt.Sprint(jaegerSpans(query, jobsTrace)), "chat m")
	})
}

func TestTracesInARealJaeger(t *testing.T) {
	query, traced := startJaeger(t)
	first, url := rig.StartWorker(t, traced, "--embedded", "--listen=127.0.0.1:0", "--stages=prepass")
	second, _ := rig.StartWorker(t, traced, "--nats", url, "--stages=summarize",
		"--llm-model=m", "--llm-base-url", NewLLM(t, nil).URL)

	reports := map[string]string{}
	for stage, in := range map[string]string{prePassSpan: example, summarizeSpan: rig.TempFile(t, talk("t"))} {
		reports[stage] = rig.Publisher(t, traced, "compact", in, "--threshold=4000",
			"--nats", url, "--report=-", "-o", rig.TempFile(t, nil)).Exits(t, 0).Out
	}
	second.Stop(syscall.SIGTERM)
	first.Stop(syscall.SIGTERM)

	for stage, report := range reports {
		var paths map[string]Span
		rig.Eventually(t, "the whole trace arrives", func() bool {
			paths = byPath(jaegerSpans(query, regexp.MustCompile(`"trace_id": "(\w+)"`).FindStringSubmatch(report)[1]))
			return paths[stage+" > publish compact.result"].ID != ""
		})
		for path := range paths {
			Equal(t, path+" is in the one tree", strings.HasPrefix(path+" ", "compact "), true)
		}
		for _, phase := range regexp.MustCompile(`"name": "(\w+)",\s+"tokens_after"`).FindAllStringSubmatch(report,
			-1) {
			Equal(t, "the span of a phase", paths[stage+" > "+phase[1]].Name, phase[1])
		}
		Equal(t, "the model call", paths[stage+" > summarize > chat m"].ID != "", stage == summarizeSpan)
		t.Logf("%d spans under %s", len(paths), stage)
	}
}
