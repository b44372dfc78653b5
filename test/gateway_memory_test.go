//go:build unix

package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestWithNoFlagRunSummarizesAndSearchesAndSaysWhatThatCost(t *testing.T) {
	t.Parallel()
	prompts := &mirror{}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Compactd-Purpose") == "summary" {
			_, _ = io.WriteString(w, ReplyIn("chat", Summary, Stops, false)) // the gateway sees any failure
			return
		}
		prompts.ServeHTTP(w, r)
	}))
	t.Cleanup(upstream.Close)
	agent := startWaiting(t, runScript(t, upstream.URL, waitingScript))

	const line = "replica-7 lagged by 4120 ms"
	body := Render("chat", User("Go."), Say(line), User("Go on."), Talk("t", 12, 400))
	cut := Read([]byte(sendChat(t, agent.url, body, "compacted"))).Text()
	Has(t, cut, Summary)
	Lacks(t, cut, line)
	search := Tool("bash", "compactd_recall: replica", "command", "echo compactd_recall: replica")
	Has(t, sendChat(t, agent.url, Continue("chat", body, "s", search), "extended"), line)
	Equal(t, "exit code", agent.end(t), 0)
	Has(t, agent.Log(), "Summaries: 1 written and 0 failed, for 5,000 more input tokens", "Searches answered: 1.")
}

func TestASummarizerWithNoKeyStopsEachCommandAtItsStart(t *testing.T) {
	t.Parallel()
	gateway := []string{"--threshold=3000", "--upstream=http://127.0.0.1:1", "--llm-model=m"}
	for _, command := range [][]string{
		append([]string{"gateway", "--listen=127.0.0.1:0"}, gateway...),
		append(append([]string{"gateway", "run"}, gateway...), "--", "true"),
		{"worker", "--embedded", "--listen=127.0.0.1:0", "--llm-model=m"},
	} {
		p := rig.Start(t, rig.Command(t, command[0], command[1:]...))
		select {
		case <-p.Exited:
		case <-rig.Context(t).Done():
			t.Fatalf("%s started", command)
		}
		Has(t, p.Log(), "needs a key in COMPACTD_LLM_API_KEY")
		Equal(t, "exit code", p.ProcessState.ExitCode(), 2)
	}
}

func TestTheAgentNeverSeesTheSummarizersKey(t *testing.T) {
	t.Parallel()
	cmd := runScript(t, "http://127.0.0.1:1", `echo "key=$COMPACTD_LLM_API_KEY."`, "COMPACTD_LLM_API_KEY=secret")
	p := rig.Start(t, cmd)
	<-p.Exited
	Has(t, p.Log(), "key=.")
}
