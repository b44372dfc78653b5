package transcript_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func repeated(row string, times int) string {
	return strings.Join(slices.Repeat([]string{row}, times), ",")
}

func TestAnOutputIsNotRefusedForWhatIsLeftInIt(t *testing.T) {
	t.Parallel()
	output := list(user("hi"), repeated(`{"type":"new_state","note":"the disk is full"}`, 8))
	_, err := transcript.ParseOutput([]byte(output), "")
	Must(t, err)
}

func TestOtherShapesAreRefusedByName(t *testing.T) {
	t.Parallel()
	hi := list(user("hi"))
	const pydantic = `[{"parts":[{"content":"hi","part_kind":"user-prompt"}],"kind":"request"}]`
	often := func(row string) string { return list(user("hi"), repeated(row, 4)) }
	for _, c := range []struct{ input, want string }{
		{list(parts("assistant", `{"type":"tool-call","toolCallId":"a"}`)), "AI SDK message"},
		{list(parts("tool", `{"type":"tool-result","toolCallId":"a"}`)), "AI SDK message"},
		{`[{"role":"user","parts":[{"type":"text","text":"hi"}]}]`, "AI SDK UI"},
		{`[{"role":"assistant","content":"hi","toolInvocations":[{"state":"result"}]}]`, "AI SDK UI"},
		{`{"inferenceConfig":{},"messages":` + hi + `}`, "must be a list of parts"},
		{`[{"type":"human","data":{"content":"hi"}}]`, "LangChain"},
		{`{"messages":[{"type":"ai","content":"hi"}]}`, "LangChain"},
		{`[{"lc":1,"type":"constructor","kwargs":{"content":"hi"}}]`, "LangChain"},
		{`[{"type":"user","message":` + user("hi") + `}]`, `wrapped in "message"`},
		{`[{"role":"user","message":{"content":"hi"}}]`, `wrapped in "message"`},
		{`[{"timestamp":"t","type":"event_msg","payload":{"type":"started"}}]`, "event log"},
		{`[{"type":"step_start"},{"type":"delta","chunk":"hi"}]`, "event log"},
		{`[{"role":"user","text":"hi"}]`, `its text is in "text"`},
		{`[{"role":"user","content":"","message":"hello"}]`, `its text is in "message"`},
		{`[{"role":"user","utterance":"hello there"}]`, `its text is in "utterance"`},
		{list(user("hi"), `{"role":"tool","tool_call_id":"a","output":"two words"}`), `its text is in "output"`},
		{`{"contents":[{"role":"user","text":"hello"}]}`, `put it in "parts"`},
		{`[{"role":"assistant","parts":[{"text":"hi"}]}]`, `its text is in "parts"`},
		{list(parts("user", `{"type":"text","content":"hello there"}`)), `no string in "text"`},
		{`[{"type":"system","content":"a"},{"type":"user","content":"b"},{"type":"reasoning"}]`, "Grok CLI"},
		{`[{"uuid":"1","type":"user","message":{"role":"user","parts":[{"text":"hi"}]}}]`, "Qwen Code"},
		{pydantic, "Pydantic AI"},
		{`{"messages":` + pydantic + `}`, "Pydantic AI"},
		{`[{"sender":"bot","parts":[{"text":"hi"}]}]`, `no "role", and other fields`},
		{often(`{"type":"observation","seen":"the disk is full"}`), `does not know, such as "observation"`},
		{often(`{"type":"tool_call","printed":"the disk is full"}`), `does not know, such as "tool_call"`},
		{often(parts("assistant", `{"type":"step","seen":"the disk is full"}`)), `does not know, such as "step"`},
		{`[{"role":"user","parts":[{"words":"the disk is full"}]}]`, `does not know, such as "words"`},
		{often(`{"role":"assistant","content":"ok","steps":["` + strings.Repeat("disk full ", 20) + `"]}`),
			`does not read, such as "steps"`},
		{`{"conversation":{"id":"c"},"input":` + hi + `}`, `"conversation"`},
		{`{"input":[{"type":"item_reference","id":"m"}]}`, `"item_reference"`},
		{`{"input":[{"id":"m"}]}`, `"item_reference"`},
		{`{"thread":{"type":"continue"},"messages":` + hi + `}`, `"thread"`},
		{`{"cachedContent":"c","contents":[{"role":"model","parts":[{"text":"hi"}]}]}`, `"cachedContent"`},
		{`{"config":{"systemInstruction":"s"},"contents":[{"parts":[{"text":"hi"}]}]}`, `"config"`},
	} {
		_, err := transcript.Parse([]byte(c.input), "")
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.input, err, c.want)
		}
	}
}

func TestWhatIsOnlyUnusualIsAccepted(t *testing.T) {
	t.Parallel()
	const state = `{"type":"new_state","note":"the disk is full"}`
	for _, input := range []string{
		list(user("hi"), repeated(state, 3)),
		list(user(strings.Repeat("word ", 50)), repeated(state, 8)),
		list(user("[CONTEXT SUMMARY]: hi"), repeated(state, 8)),
		list(user("hi"), repeated(`{"type":"new_call_output","call_id":"a","output":"the disk is full"}`, 8)),
		list(user("hi"), repeated(`{"type":"new_state","blob":"c2VhbGVkIHN0YXRl"}`, 8)),
		list(repeated(`{"role":"user","content":"the disk is full","shown_as":"The disk is full, again."}`, 8)),
		list(parts("user", `{"type":"hologram","frames":[1,2]}`)),
		list(user("hi"), `{"role":"assistant","refusal":"I will not."}`),
		list(user("hi"), `{"role":"assistant","content":null,"note":"cut off by the user"}`),
		list(user("hi"), `{"role":"assistant","reasoning_content":"let me see"}`),
		`{"conversation":null,"input":` + list(user("hi"), `{"type":"new_state","data":{"level":2}}`) + `}`,
		`{"thread":{"type":"create"},"messages":` + list(user("hi")) + `}`,
		`{"cachedContent":"c","toolConfig":{},"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`,
	} {
		Equal(t, "written back", string(parse(t, input).Edit().Encode(transcript.Layout{})), input)
	}
}
