package test

import (
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheREADMEsFirstCommand(t *testing.T) {
	t.Parallel()
	threshold := regexp.MustCompile(`go run ./cmd/publisher compact examples/session.json --threshold (\d+) -o compacted.json`).FindStringSubmatch(read(t, "../README.md"))[1]
	out, report := filepath.Join(t.TempDir(), "out.json"), filepath.Join(t.TempDir(), "report.json")
	done := publisher(t, "compact", example, "--threshold", threshold, "-o", out, "--report", report).exits(t, 0)
	Equal(t, "standard output", done.out, "")
	Has(t, done.err, "inside this process", "prune_skills", "skills pruned    ledger-migrations", "not needed")
	Has(t, Read([]byte(read(t, out))).Text(), "reload with skill_view(name='ledger-migrations')", "## Skill Safety Rule", "(in_progress)")
	Has(t, read(t, report), `"status": "pruned"`, `"name": "validate"`)
	Lacks(t, read(t, report), `"transcript"`)
}

func TestStandardStreamsFlagsFromTheEnvironmentAndTodos(t *testing.T) {
	t.Parallel()
	cmd := command(t, "publisher", "COMPACTD_THRESHOLD=3000", "compact", "-", "--todos", file(t, []byte(`[{"id":4,"content":"Ship it","status":"pending"}]`)))
	cmd.Stdin = strings.NewReader(JSON(Rows("chat", "c", Script(User("Go."), Work("a", 9, 500)))))
	out := finish(t, cmd).exits(t, 0).out
	Equal(t, "an array stays an array", out[0], '[')
	Has(t, out, "- [ ] 4. Ship it (pending)")
}

func TestExitCodes(t *testing.T) {
	t.Parallel()
	good := file(t, talk("t"))
	for want, args := range map[string][]string{
		"is empty":              {file(t, nil), "--threshold=9"},
		"the JSON is cut off":   {file(t, talk("t")[:900]), "--threshold=9"},
		"no messages":           {file(t, []byte("[]")), "--threshold=9"},
		"absent.json":           {"absent.json", "--threshold=9"},
		"--threshold is 0":      {good, "--threshold=0"},
		"missing flags":         {good},
		"--target 10 is above":  {good, "--threshold=9", "--target=10"},
		`tenant "a.*" is not`:   {good, "--threshold=9", "--tenant=a.*"},
		"is the input":          {good, "--threshold=9", "-o", good},
		"must start with http":  {good, "--threshold=9", "--llm-model=m", "--llm-base-url=nonsense"},
		"expected a JSON array": {good, "--threshold=9", "--todos", good},
	} {
		Has(t, publisher(t, append([]string{"compact"}, args...)...).exits(t, 2).err, want)
	}
	over := publisher(t, "compact", good, "--threshold=2000").exits(t, 3)
	Equal(t, "the output", over.out, string(talk("t")))
	Has(t, over.err, "no_summarizer")
}

func TestOneTraceRunsAcrossProcessesAndStages(t *testing.T) {
	t.Parallel()
	collector := NewCollector(t)
	standIn := NewLLM(t, func(a Asked) Answer { return Answer{Text: Summary, Status: map[int]int{1: 503}[a.N]} })
	traced := "OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL
	first, url := startWorker(t, traced, "--embedded", "--listen=127.0.0.1:0", "--stages=prepass")
	second, _ := startWorker(t, traced, "OPENAI_API_KEY=sk-private", "--nats", url, "--stages=summarize", "--llm-model=m", "--llm-base-url", standIn.URL)

	done := publisher(t, traced, "compact", file(t, talk("private")), "--threshold=3000", "--nats", url, "--session-id=s1", "--agent-id=a1", "--tenant=acme").exits(t, 0)
	publisher(t, traced, "compact", file(t, []byte(`[{"role":"private"}]`)), "--threshold=9", "--nats", url).exits(t, 2)
	Equal(t, "exit codes after SIGTERM", second.stop(syscall.SIGTERM)+first.stop(syscall.SIGTERM), 0)

	byID, paths, failed := map[string]Span{}, map[string]Span{}, map[string]bool{}
	for _, span := range collector.Spans() {
		byID[span.ID] = span
		Lacks(t, span.Dump, "private", "parser reads")
	}
	for _, span := range byID {
		path := span.Name
		for parent := span.Parent; parent != ""; parent = byID[parent].Parent {
			path = byID[parent].Name + " > " + path
		}
		if path = strings.ReplaceAll(path, ".{tenant}.{job}", ""); strings.Contains(done.err, span.Trace) {
			paths[path] = span
		}
		failed[span.Name+" "+span.Attributes["error.type"]] = span.Failed
	}
	const prePass = "compact > publish compact.request.live > process compact.request.live"
	const summarize = prePass + " > publish compact.summarize.live > process compact.summarize.live"
	for _, phase := range strings.Fields("decode estimate prune_skills dedupe prune_reasoning prune_outputs fold_calls summarize handoff encode validate") {
		Has(t, JSON(paths[summarize+" > "+phase].Attributes), "compactd.tokens_before", "compactd.tokens_after", "compactd.blocks_removed")
	}
	Equal(t, "the first stage's phases", paths[prePass+" > prune_outputs"].Name, "prune_outputs")
	Equal(t, "the model call", paths[summarize+" > summarize > chat m"].Kind, "SPAN_KIND_CLIENT")
	Equal(t, "the result", paths[summarize+" > publish compact.result"].Kind, "SPAN_KIND_PRODUCER")
	Has(t, JSON(paths[summarize].Attributes), `session_id":"s1"`, `agent_id":"a1"`, `tenant":"acme"`, `lane":"live"`, `status":"summarized"`)
	Equal(t, "the retried call and the bad job are errors", failed["chat m llm_unavailable"] && failed["process compact.request.live.{tenant}.{job} invalid_transcript"], true)
	Lacks(t, first.log()+second.log(), "private", "parser reads")
}

func TestTheEmbeddedStoreOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	standIn, store, in := NewLLM(t, nil), t.TempDir(), file(t, talk("t"))
	for range 2 {
		w, url := startWorker(t, "--embedded", "--listen=127.0.0.1:0", "--store", store, "--llm-model=m", "--llm-base-url", standIn.URL)
		Has(t, finish(t, command(t, "worker", "--embedded", "--listen=127.0.0.1:0", "--store", store)).exits(t, 1).err, "in use by another process")
		Has(t, publisher(t, "NATS_URL="+url, "compact", in, "--threshold=3000", "--job=same").exits(t, 0).out, "stand-in summary")
		w.stop(syscall.SIGTERM)
	}
	Equal(t, "LLM calls", len(standIn.Requests()), 1)
}

func TestEverySessionOfAnExportIsCompacted(t *testing.T) {
	t.Parallel()
	session := JSON(Object("system_prompt", "Be careful.", "messages", Rows("chat", "c", Script(User("Go."), Skill("doc", 3000), Talk("t", 4, 9))))) + "\r\n"
	done := publisher(t, "compact", file(t, []byte("\ufeff"+session+session+session[:50])), "--threshold=2000").exits(t, 0)
	Equal(t, "lines", strings.Count(done.out, "\n"), 2)
	Equal(t, "rules", strings.Count(done.out, `"system_prompt":"Be careful.\n\n## Skill Safety Rule`), 2)
	Has(t, done.err, "line 3 is cut off", "session 2")
}

func TestArchiveRecallRestoreAndRecompact(t *testing.T) {
	t.Parallel()
	store, dir := "--store="+t.TempDir(), t.TempDir()
	compacted := filepath.Join(dir, "session.json")
	publisher(t, "compact", example, "--threshold=5000", "--archive", store, "-o", compacted).exits(t, 0)
	ref := regexp.MustCompile(`mismatched_totals.sql →.*?recall ([\d:.]+)`).FindStringSubmatch(read(t, compacted))[1]
	Has(t, publisher(t, "recall", ref, store).exits(t, 0).out, "INV-20425")
	Equal(t, "a range", publisher(t, "recall", ref, "--offset=2", "--limit=6", store).exits(t, 0).out, "output")
	Equal(t, "restored", publisher(t, "restore", compacted, store).exits(t, 0).out, read(t, example))

	out := t.TempDir()
	publisher(t, "batch", dir, "--out", out, "--threshold=100000", "--from-originals", store).exits(t, 0)
	Equal(t, "recompacted from the original", read(t, filepath.Join(out, "session.json")), read(t, example))
	Has(t, publisher(t, "restore", compacted).exits(t, 1).err, "has expired")
	Has(t, publisher(t, "restore", example).exits(t, 2).err, "no restore point")
	Has(t, publisher(t, "recall", "*.>").exits(t, 2).err, "not a valid reference")
}

func TestReplayCountsCrossings(t *testing.T) {
	t.Parallel()
	replay := func(body []byte, threshold string) string {
		return publisher(t, "replay", file(t, body), threshold, "--json").exits(t, 0).out
	}
	// Nine reads of about 540 tokens cross 2,000 at the fourth, and then at every third.
	Has(t, replay(work("w"), "--threshold=2000"), `"turns": 10`, `"compactions": 2`, `"llm_calls_needed": 0`, `"peak_tokens": 1`)
	Has(t, replay(talk("t"), "--threshold=4000"), `"llm_calls_needed": 1`, `"turns_over_threshold": 0`)
}

func TestThePageKeepsTextAsText(t *testing.T) {
	t.Parallel()
	page := file(t, nil)
	publisher(t, "compact", file(t, Render("chat", User("<script>alert(1)</script>"), Work("a", 9, 500))), "--threshold=3000", "--html", page).exits(t, 0)
	Has(t, read(t, page), "&lt;script&gt;alert(1)", "shortened by prune_outputs")
	Lacks(t, read(t, page), "<script", "ZgotmplZ", "http://", "https://")
}
