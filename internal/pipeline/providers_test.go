package pipeline_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

func thoughtful(rounds, thought, result int) (steps []Step) {
	for i, step := range Work("a", rounds, result) {
		steps = append(steps, step.Thinking(fmt.Sprintf("thought-%d. %s", i, Prose("t", thought))))
	}
	return steps
}

func with(body []byte, name, value string) []byte {
	return rawjson.Trim(body).With(name, []byte(value))
}

func TestReasoningGoesOldestFirstAsEachProviderAllows(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		out := s.compact(6000, opening(), thoughtful(10, 600, 40))
		Equal(s, "format", out.Format, s.format)
		Has(s, out.phaseNames(), "prune_reasoning handoff")
		Lacks(s, out.Text(), "thought-0.")
		switch body := string(out.Transcript); s.format {
		case "chat":
			Equal(s, "reasoning fields", strings.Count(body, `"reasoning_content"`), 10)
			Has(s, body, "thought-9.")
		case "responses":
			Equal(s, "ids without their reasoning", strings.Count(body, `"fc_`), strings.Count(body, `"rs_`))
			Has(s, body, "thought-9.", `"encrypted_content"`)
		default:
			Lacks(s, body, "signature")
		}
	})
}

func TestSignedThinkingAfterTheFirstEdit(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "anthropic"}
	early := Tool("clarify", "Yes.").Thinking("before the edit")
	body := s.body(opening(), early, Tool("search", Prose("big", 5000)), thoughtful(2, 10, 10))
	// With this tail and no rule to add, the big result is the first edit.
	thoughts := func(body []byte, policy string) string {
		return s.run(events.Request{Transcript: body, Threshold: 3000,
			Options: events.Options{Thinking: policy}}).Text("reasoning")
	}
	Equal(s, "by default", thoughts(body, ""), "before the edit")
	// A call that folds is listed in a handoff, which comes before all thinking.
	folds := s.body(opening(), early, writes("w", 9), thoughtful(2, 10, 10))
	Equal(s, "after a handoff", thoughts(folds, ""), "")
	Has(s, thoughts(body, "keep"), "before the edit", "thought-0.", "thought-1.")
	Has(s, thoughts(with(body, "thinking", `{"type":"adaptive",`+
		`"block_binding":{"prefix_mismatch_behavior":"drop_block"}}`), ""), "thought-1.")

	same := Tool("search", Prose("twice", 2000))
	deduped := s.run(events.Request{Transcript: s.body(opening(), early, same, thoughtful(1, 10, 10), same),
		Threshold: 4000, Target: 4000})
	Equal(s, "thinking before a late edit", deduped.Text("reasoning"), "before the edit")
	// A row that held only thinking goes with it, and its neighbours join.
	Has(s, s.compact(3000, opening(), Step{Role: "assistant", Reasoning: "alone"}, User("Well?"),
		Work("a", 9, 500)).Text("user"), "Start on the report.\nWell?")
}

func TestUnknownBlocksAndServerToolsPassThroughOrLeaveWhole(t *testing.T) {
	t.Parallel()
	for format, rows := range map[string][]string{
		"anthropic": {
			`{"role":"assistant","content":[{"type":"server_tool_use","id":"s1","name":"web_search",` +
				`"input":{"query":"q"}}]}`,
			`{"role":"assistant","content":[{"type":"web_search_tool_result","tool_use_id":"s1","content":[]},` +
				`{"type":"hologram","x":[1.0]}]}`,
			`{"role":"user","content":[{"type":"document","source":{"type":"text","data":"a b"},` +
				`"cache_control":{"type":"ephemeral"}},{"type":"text","text":"Go."}]}`,
		},
		"responses": {
			`{"type":"reasoning","id":"rs_w","summary":[]}`,
			`{"type":"web_search_call","id":"ws_1","status":"completed"}`,
			`{"type":"local_shell_call","call_id":"l1","action":{}}`,
			`{"type":"local_shell_call_output","call_id":"l1","output":"x"}`,
		},
	} {
		s := &scene{T: t, format: format}
		list := map[string]string{"anthropic": "messages", "responses": "input"}[format]
		start := with(s.body(opening()), list, `[{"role":"user","content":"Hi."},`+strings.Join(rows, ",")+"]")
		after := func(steps []Step) string {
			request := events.Request{Transcript: Continue(format, start, "x", steps), Threshold: 1500}
			return string(s.run(request).Transcript)
		}
		Has(s, after(Script(Work("a", 3, 900), Work("b", 1, 10))), rows...)
		s.withLLM(nil)
		folded, summarized := after(thoughtful(30, 90, 500)), after(Talk("t", 9, 400))
		for _, out := range []string{folded, summarized} {
			Lacks(s, out, "ws_1", "rs_w", "l1")
			Equal(s, "the unknown block stays", strings.Contains(out, "hologram"), format == "anthropic")
		}
	}
}

func TestAProvidersOwnCompactionStaysFirst(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "anthropic"}
	s.withLLM(nil)
	const anchor = `{"role":"assistant","content":[{"type":"compaction","content":"so far"}]}`
	hidden := strings.TrimSuffix(string(rawjson.Trim(s.body(opening(), Skill("doc", 9000))).Get("messages")), "]")
	body := Continue(s.format, with(s.body(opening()), "messages", hidden+","+anchor+"]"), "x", User("Go on."),
		Talk("t", 9, 400))
	out := s.run(events.Request{Transcript: body, Threshold: 2500})
	Has(s, string(out.Transcript), hidden+","+anchor+`,{"content":[{"type":"text","text":"`+handoffStart)
	Has(s, out.handoff(), marker("doc")) // the provider no longer reads that skill
	Equal(s, "what precedes it counts", out.TokensBefore > 9000, false)
}

func TestWhatCountsTowardTheEstimate(t *testing.T) {
	var picture bytes.Buffer
	Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 750, 400))))
	megabyte := base64.StdEncoding.EncodeToString(append(picture.Bytes(), make([]byte, 1<<20)...))
	inEachFormat(t, func(s *scene) {
		size := func(body []byte) int { return s.run(events.Request{Transcript: body, Threshold: 1e9}).TokensBefore }
		plain := s.body(User("Look."))
		Equal(s, "a 750 by 400 image", size(s.body(Step{Role: "user", Text: "Look.", Image: megabyte}))-size(plain),
			400)
		Equal(s, "bookkeeping", size(bytes.Replace(plain, []byte(`"role"`),
			[]byte(`"extra":`+JSON(Prose("x", 900))+`,"role"`), 1)), size(plain))
		member, tools := "tools", JSON([]any{Object("description", Prose("x", 900))})
		if s.format == "converse" {
			member, tools = "toolConfig", `{"tools":`+tools+`}`
		}
		Equal(s, "tools count", size(with(plain, member, tools)) > 900, true)

		shot := Calling("screenshot", "taken")
		shot.Image = megabyte
		out := s.run(events.Request{Transcript: s.body(Step{Role: "user", Text: "Mine.", Image: megabyte}, Do(shot),
			Work("a", 3, 300)), Threshold: 1500, Target: 1500})
		Equal(s, "images left", strings.Count(string(out.Transcript), megabyte[:100]), 1)
		Has(s, out.Text("result"), "1 attached")
	})
}

func TestReportedTokensOnlyRaiseTheEstimate(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		body := s.body(opening(), Work("a", 10, 500))
		plain := s.run(events.Request{Transcript: body, Threshold: 6000})
		low := s.run(events.Request{Transcript: body, Threshold: 6000, ReportedTokens: 100})
		Equal(s, "a low report", fmt.Sprint(low.Status, low.TokensBefore, low.EstimateCorrected),
			fmt.Sprint(events.Unchanged, plain.TokensBefore, false))

		high := s.run(events.Request{Transcript: body, Threshold: 6000, ReportedTokens: 9000, OverheadTokens: 1000})
		Equal(s, "corrected", high.EstimateCorrected && high.Status == events.Pruned, true)
		// The last round came after the report, and is scaled with the rest.
		if high.TokensBefore < 9700 || high.TokensBefore > 10_000 {
			s.Errorf("estimated %d tokens", high.TokensBefore)
		}
		Equal(s, "overhead alone", s.run(events.Request{Transcript: body, Threshold: 1e6,
			OverheadTokens: 700}).TokensBefore, plain.TokensBefore+700)
	})
}

func TestThinkingThatAnEarlierHandoffInvalidatesIsNotCreditedToSkills(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "anthropic"}
	first := s.compact(4000, opening(), writes("w", 20))
	out := s.run(events.Request{Transcript: Continue(s.format, first.Transcript, "x", thoughtful(6, 600, 40)),
		Threshold: 4000, Options: events.Options{Explain: true}})
	var phases []string
	for _, block := range out.Blocks {
		if block.Kind == "reasoning" {
			phases = append(phases, block.Phase)
		}
	}
	want := strings.Repeat("prune_reasoning ", 5) + "prune_reasoning"
	Equal(t, "what took each thought", strings.Join(phases, " "), want)
	Has(t, out.phaseNames(), "estimate prune_reasoning prune_skills")
}
