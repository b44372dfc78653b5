package test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestTheREADMEsFirstCommand(t *testing.T) {
	t.Parallel()
	threshold := regexp.MustCompile(`go run ./cmd/publisher compact examples/session.json --threshold (\d+) -o ` +
		`compacted.json`).FindStringSubmatch(rig.ReadFile(t, "../README.md"))[1]
	out, report := filepath.Join(t.TempDir(), "out.json"), filepath.Join(t.TempDir(), "report.json")
	done := rig.Publisher(t, "compact", example, "--threshold", threshold, "-o", out, "--report", report).Exits(t, 0)
	Equal(t, "standard output", done.Out, "")
	Has(t, done.Err, "inside this process", "prune_skills", "skills pruned    ledger-migrations", "not needed")
	Has(t, Read([]byte(rig.ReadFile(t, out))).Text(),
		"reload with skill_view(name='ledger-migrations')", "## Skill Safety Rule", "(in_progress)")
	Has(t, rig.ReadFile(t, report), `"status": "pruned"`, `"name": "validate"`)
	Lacks(t, rig.ReadFile(t, report), `"transcript"`)
}

func TestStandardStreamsFlagsFromTheEnvironmentAndTodos(t *testing.T) {
	t.Parallel()
	cmd := rig.Command(t, "publisher", "COMPACTD_THRESHOLD=3000", "compact", "-",
		"--todos", rig.TempFile(t, []byte(`[{"id":4,"content":"Ship it","status":"pending"}]`)))
	cmd.Stdin = strings.NewReader(JSON(Rows("chat", "c", Script(User("Go."), Work("a", 9, 500)))))
	out := rig.Finish(t, cmd).Exits(t, 0).Out
	Equal(t, "an array stays an array", out[0], '[')
	Has(t, out, "- [ ] 4. Ship it (pending)")
}

func TestExitCodes(t *testing.T) {
	t.Parallel()
	good := rig.TempFile(t, talk("t"))
	for want, args := range map[string][]string{
		"is empty":              {rig.TempFile(t, nil), "--threshold=9"},
		"the JSON is cut off":   {rig.TempFile(t, talk("t")[:900]), "--threshold=9"},
		"no messages":           {rig.TempFile(t, []byte("[]")), "--threshold=9"},
		"absent.json":           {"absent.json", "--threshold=9"},
		"--threshold is 0":      {good, "--threshold=0"},
		"missing flags":         {good},
		"--target 10 is above":  {good, "--threshold=9", "--target=10"},
		`tenant "a.*" is not`:   {good, "--threshold=9", "--tenant=a.*"},
		"is the input":          {good, "--threshold=9", "-o", good},
		"must start with http":  {good, "--threshold=9", "--llm-model=m", "--llm-base-url=nonsense"},
		"expected a JSON array": {good, "--threshold=9", "--todos", good},
	} {
		Has(t, rig.Publisher(t, append([]string{"compact"}, args...)...).Exits(t, 2).Err, want)
	}
	over := rig.Publisher(t, "compact", good, "--threshold=2000").Exits(t, 3)
	Equal(t, "the output", over.Out, string(talk("t")))
	Has(t, over.Err, "no_summarizer")
}

func TestOneTraceRunsAcrossProcessesAndStages(t *testing.T) {
	t.Parallel()
	collector := NewCollector(t)
	standIn := NewLLM(t, func(a Asked) Answer { return Answer{Text: Summary, Status: map[int]int{1: 503}[a.N]} })
	traced := "OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL
	first, url := rig.StartWorker(t, traced, "--embedded", "--listen=127.0.0.1:0", "--stages=prepass")
	second, _ := rig.StartWorker(t, traced, "OPENAI_API_KEY=sk-private", "--nats", url,
		"--stages=summarize", "--llm-model=m", "--llm-base-url", standIn.URL)

	done := rig.Publisher(t, traced, "compact", rig.TempFile(t, talk("private")),
		"--threshold=3000", "--nats", url, "--session-id=s1", "--agent-id=a1", "--tenant=acme").Exits(t, 0)
	rig.Publisher(t, traced, "compact", rig.TempFile(t, []byte(`[{"role":"private"}]`)),
		"--threshold=9", "--nats", url).Exits(t, 2)
	Equal(t, "exit codes after SIGTERM", second.Stop(syscall.SIGTERM)+first.Stop(syscall.SIGTERM), 0)

	failed := map[string]bool{}
	for _, span := range collector.Spans() {
		Lacks(t, span.Dump, "private", "parser reads")
		failed[span.Name+" "+span.Attributes["error.type"]] = span.Failed
	}
	paths := byPath(slices.DeleteFunc(collector.Spans(), func(span Span) bool {
		return !strings.Contains(done.Err, span.Trace)
	}))
	const prePass, summarize = prePassSpan, summarizeSpan
	for _, phase := range strings.Fields("decode estimate prune_skills dedupe prune_reasoning prune_outputs " +
		"summarize handoff encode validate") {
		Has(t, JSON(paths[summarize+" > "+phase].Attributes), "compactd.tokens_before",
			"compactd.tokens_after", "compactd.blocks_removed")
	}
	Equal(t, "the first stage's phases", paths[prePass+" > prune_outputs"].Name, "prune_outputs")
	Equal(t, "the model call", paths[summarize+" > summarize > chat m"].Kind, "SPAN_KIND_CLIENT")
	Equal(t, "the result", paths[summarize+" > publish compact.result"].Kind, "SPAN_KIND_PRODUCER")
	Has(t, JSON(paths[summarize].Attributes), `session_id":"s1"`, `agent_id":"a1"`,
		`tenant":"acme"`, `lane":"live"`, `status":"summarized"`)
	Equal(t, "the retried call and the bad job are errors", failed["chat m llm_unavailable"] &&
		failed["process compact.request.live.{tenant}.{job} invalid_transcript"], true)
	Lacks(t, first.Log()+second.Log(), "private", "parser reads")
}

func TestTheEmbeddedStoreOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	standIn := NewLLM(t, nil)
	store := t.TempDir()
	in := rig.TempFile(t, talk("t"))
	for range 2 {
		w, url := rig.StartWorker(t, "--embedded", "--listen=127.0.0.1:0", "--store",
			store, "--llm-model=m", "--llm-base-url", standIn.URL)
		second := rig.Command(t, "worker", "--embedded", "--listen=127.0.0.1:0", "--store", store)
		Has(t, rig.Finish(t, second).Exits(t, 1).Err, "in use by another process")
		Has(t, rig.Publisher(t, "NATS_URL="+url, "compact", in, "--threshold=3000", "--job=same").Exits(t, 0).Out,
			"stand-in summary")
		w.Stop(syscall.SIGTERM)
	}
	Equal(t, "LLM calls", len(standIn.Requests()), 1)
}

func TestEverySessionOfAnExportIsCompacted(t *testing.T) {
	t.Parallel()
	session := JSON(Object("system_prompt", "Be careful.", "messages",
		Rows("chat", "c", Script(User("Go."), Skill("doc", 3000), Talk("t", 4, 9))))) + "\r\n"
	done := rig.Publisher(t, "compact", rig.TempFile(t, []byte("\ufeff"+session+session+session[:50])),
		"--threshold=2000").Exits(t, 0)
	Equal(t, "lines", strings.Count(done.Out, "\n"), 2)
	Equal(t, "rules", strings.Count(done.Out, `"system_prompt":"Be careful.\n\n## Skill Safety Rule`), 2)
	Has(t, done.Err, "line 3 is cut off", "session 2")
}

func TestArchiveRecallRestoreAndRecompact(t *testing.T) {
	t.Parallel()
	store, dir := "--store="+t.TempDir(), t.TempDir()
	compacted := filepath.Join(dir, "session.json")
	// With this target the result becomes a stub, and its call stays.
	rig.Publisher(t, "compact", example, "--threshold=5000", "--target=3500", "--archive", store, "-o", compacted).
		Exits(t, 0)
	ref := regexp.MustCompile(`mismatched_totals.sql →.*?recall ([\d:.]+)`).FindStringSubmatch(rig.ReadFile(t,
		compacted))[1]
	Has(t, rig.Publisher(t, "recall", ref, store).Exits(t, 0).Out, "INV-20425")
	Equal(t, "a range", rig.Publisher(t, "recall", ref, "--offset=2", "--limit=6", store).Exits(t, 0).Out, "output")
	Equal(t, "restored", rig.Publisher(t, "restore", compacted, store).Exits(t, 0).Out, rig.ReadFile(t, example))

	out := t.TempDir()
	rig.Publisher(t, "batch", dir, "--out", out, "--threshold=100000", "--from-originals", store).Exits(t, 0)
	Equal(t, "recompacted from the original", rig.ReadFile(t, filepath.Join(out, "session.json")),
		rig.ReadFile(t, example))
	Has(t, rig.Publisher(t, "restore", compacted).Exits(t, 1).Err, "has expired")
	Has(t, rig.Publisher(t, "restore", example).Exits(t, 2).Err, "no restore point")
	Has(t, rig.Publisher(t, "recall", "*.>").Exits(t, 2).Err, "not a valid reference")
}

func TestReplayCountsCrossings(t *testing.T) {
	t.Parallel()
	replay := func(body []byte, threshold string) string {
		return rig.Publisher(t, "replay", rig.TempFile(t, body), threshold, "--json").Exits(t, 0).Out
	}
	// Nine reads of about 540 tokens cross 2,000 at the fourth, and then at every third.
	Has(t, replay(work("w"), "--threshold=2000"), `"turns": 10`, `"compactions": 2`,
		`"llm_calls_needed": 0`, `"peak_tokens": 1`)
	Has(t, replay(talk("t"), "--threshold=4000"), `"llm_calls_needed": 1`, `"turns_over_threshold": 0`)
}

func TestThePageKeepsTextAsText(t *testing.T) {
	t.Parallel()
	page := rig.TempFile(t, nil)
	rig.Publisher(t, "compact", rig.TempFile(t, Render("chat", User("<script>alert(1)</script>"), Work("a", 9, 500))),
		"--threshold=3000", "--html", page).Exits(t, 0)
	Has(t, rig.ReadFile(t, page), "&lt;script&gt;alert(1)", "shortened by prune_outputs")
	Lacks(t, rig.ReadFile(t, page), "<script", "ZgotmplZ", "http://", "https://")
}
