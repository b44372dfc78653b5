package pipeline_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

func listName(format string) string {
	return cmp.Or(map[string]string{"responses": "input", "gemini": "contents"}[format], "messages")
}

func (s *scene) rowsOf(body []byte) []rawjson.Value {
	return slices.Collect(rawjson.Trim(body).Get(listName(s.format)).Elements())
}

// thenRows appends messages that are written by hand.
func (s *scene) thenRows(body []byte, rows ...string) []byte {
	all := s.rowsOf(body)
	for _, row := range rows {
		all = append(all, rawjson.Value(row))
	}
	return rawjson.Trim(body).With(listName(s.format), rawjson.Array(all))
}

func (s *scene) mustFit(body []byte) outcome {
	s.Helper()
	out := s.run(events.Request{Transcript: body, Threshold: 2500})
	Equal(s, "status "+out.Reason, out.Status, events.Pruned)
	return out
}

func TestWhichModelsKeepTheThinkingOfTheirCalls(t *testing.T) {
	t.Parallel()
	const none, openTurn, all = "none", "the open turn's", "all"
	for model, want := range map[string]string{
		"claude-fable-5-1":                    none,
		"claude-opus-5-5":                     none,
		"opus":                                none,
		"claude-opus-5":                       openTurn,
		"claude-sonnet-4-5-20250929":          openTurn,
		"us.anthropic.claude-opus-4-1-v1:0":   openTurn,
		"deepseek-v4-pro":                     all,
		"a-model-that-signs-its-own-thinking": all,
	} {
		s := &scene{T: t, format: "anthropic"}
		body := s.body(
			opening(),
			Work("w", 1, 900),
			thoughtful(3, 900, 900),
			Say("Done."),
			User("More."),
			thoughtful(3, 100, 900),
		)
		out := s.run(events.Request{Transcript: with(body, "model", JSON(model)), Threshold: 4000, Target: 3000})
		calls := strings.Count(string(out.Transcript), `"path":"src/a_`)
		thoughts := strings.Count(string(out.Transcript), `"type":"thinking"`)
		Equal(t, model+" keeps "+want, thoughts, map[string]int{none: 0, openTurn: 3, all: calls}[want])
	}
}

func TestDeepSeekKeepsPlainReasoningWithEachCall(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "chat"}
	body := with(s.body(opening(), thoughtful(20, 200, 200)), "model", `"deepseek-v4-pro"`)
	for _, row := range s.rowsOf(s.mustFit(body).Transcript) {
		Equal(
			t,
			"a call lacks its reasoning",
			row.Get("tool_calls") != nil && row.Get("reasoning_content").IsBlank(),
			false,
		)
	}
}

func TestASystemRowThatClears(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "anthropic"}
	clears := func(text string) string {
		return JSON(Object("role", "system", "clear_at", "next_user_message", "content", text))
	}
	body := s.thenRows(s.body(opening(), Work("a", 1, 50)), `{"role":"system","content":"LASTING"}`)
	body = s.thenRows(Continue(s.format, body, "b", Work("b", 1, 50)), clears("CLEARED "+Prose("x", 50_000)))
	body = s.thenRows(Continue(s.format, body, "c", Work("c", 150, 40)), clears("IN FORCE"))
	out := s.mustFit(body)
	Equal(t, "a cleared row costs nothing", out.TokensBefore < 50_000, true)
	Lacks(t, string(out.Transcript), "CLEARED")
	Has(t, string(out.Transcript), `{"role":"system","content":"LASTING"}`, clears("IN FORCE"))
}

func TestTheSnapshotLeavesAnUnfinishedTurnAsItIs(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "anthropic"}
	const program = `{"role":"assistant","content":` +
		`[{"type":"server_tool_use","id":"s","name":"code_execution","input":{}}]}`
	const call = `{"role":"assistant","content":[{"type":"tool_use","id":"p","name":"query","input":{},` +
		`"caller":{"type":"code_execution_20260120","tool_id":"s"}}]}`
	for _, ending := range [][]string{
		{program, call, `{"role":"user","content":[{"type":"tool_result","tool_use_id":"p","content":"3 rows"}]}`},
		{`{"role":"assistant","content":"The answer is"}`},
		{program},
	} {
		body := s.body(opening(), Todos("Fix rounding", "pending"), Work("a", 30, 300))
		out := s.mustFit(s.thenRows(body, ending...))
		rows := s.rowsOf(out.Transcript)
		Equal(t, "the last rows", fmt.Sprintf("%s", rows[len(rows)-len(ending):]), fmt.Sprint(ending))
		Has(t, out.snapshot(), "Fix rounding")
	}
}

func TestAFailedStatusIsAnErrorFlag(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "anthropic"}
	failing := Do(Call{Tool: "deploy", Args: "{}", Result: Prose("log", 900), Failed: true})
	flagged := s.body(opening(), failing, Work("a", 8, 300))
	withStatus := strings.Replace(string(flagged), `"is_error":true`, `"status":"failed"`, 1)
	out := s.mustFit([]byte(withStatus))
	Equal(t, "what the model reads", out.Text(), s.mustFit(flagged).Text())
	Lacks(t, string(out.Transcript), "is_error")
}

func TestNewKindsOfBlockDoNotStopACompaction(t *testing.T) {
	t.Parallel()
	// Each row is a template for the number of its round and a long text.
	for name, c := range map[string]struct {
		format string
		rows   []string
		// newest is state, of which the last copy stays.
		newest string
	}{
		"browser_state": {"anthropic", []string{
			`{"role":"assistant","content":[{"type":"tool_use","id":"nN","name":"navigate","input":{}}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"nN","content":` +
				`[{"type":"text","text":TEXT},` +
				`{"type":"browser_state","tabs":[{"url":"tab-N"}]}]}]}`,
		}, "tab-39"},
		"Gemini's own tools": {"gemini", []string{
			`{"role":"model","parts":[{"toolCall":{"id":"tN","toolType":"SEARCH","args":{}}},` +
				`{"toolResponse":{"id":"tN","toolType":"SEARCH","response":{"text":TEXT}}},` +
				`{"functionCall":{"id":"fN","name":"ls","args":{}}}]}`,
			`{"role":"user","parts":[{"functionResponse":{"id":"fN","name":"ls","response":{"output":"ok"}}}]}`,
		}, ""},
		"a clock": {"responses", []string{
			`{"type":"clock_call","id":"cN","call_id":"kN"}`,
			`{"type":"clock_call_output","id":"oN","call_id":"kN","output":TEXT}`,
			`{"type":"function_call","call_id":"fN","name":"ls","arguments":"{}"}`,
			`{"type":"function_call_output","call_id":"fN","output":"ok"}`,
		}, ""},
		"a deadline": {"responses", []string{
			`{"type":"reasoning_deadline","deadline":"minute-N","note":TEXT}`,
			`{"type":"function_call","call_id":"fN","name":"ls","arguments":"{}"}`,
			`{"type":"function_call_output","call_id":"fN","output":"ok"}`,
		}, "minute-39"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &scene{T: t, format: c.format}
			body := s.body(opening())
			for i := range 40 {
				for _, row := range c.rows {
					body = s.thenRows(
						body,
						strings.NewReplacer(
							"TEXT",
							JSON(Prose(fmt.Sprint(i), 200)),
							`N"`,
							fmt.Sprint(i, `"`),
						).Replace(
							row,
						),
					)
				}
			}
			Has(t, string(s.mustFit(Continue(c.format, body, "z", Work("z", 1, 20))).Transcript), c.newest)
		})
	}
}

func TestNewerModelsReadTheReasoningOfEarlierTurns(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "responses"}
	sealed := `{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"` + strings.Repeat("QUJD", 10_000) + `"}`
	body := Continue(s.format, s.thenRows(s.body(opening()), sealed), "n", Say("Done."), User("More."))
	for model, counts := range map[string]bool{"gpt-5.5": false, "gpt-5.6-sol": true, "gpt-6": true} {
		out := s.run(events.Request{Transcript: with(body, "model", JSON(model)), Threshold: 1_000_000})
		Equal(t, model, out.TokensBefore > 1000, counts)
	}
}
