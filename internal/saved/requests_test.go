package saved_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestEachRowHasTheTimeOfItsLastPart(t *testing.T) {
	stamps := strings.NewReplacer("@", `"timestamp":"2026-01-01T00:00:0`, "!", `Z"`)
	for name, c := range map[string]struct{ file, want string }{
		"Claude Code": {`{"uuid":"a","type":"user",@1!,"message":{"content":"x"}}
			{"uuid":"b","type":"user",@2!,"message":{"content":"y"}}
			{"uuid":"c","type":"assistant",@3!,"message":{"content":"z"}}`, "[2 3]"},
		"Codex": {`{"type":"response_item",@1!,"payload":{"role":"user","content":"x"}}
			{"type":"response_item",@2!,"payload":{"type":"ghost_snapshot"}}
			{"type":"response_item",@3!,"payload":{"role":"user","content":"x"}}`, "[1 3]"},
		"pi": {`{"type":"session"}
			{"type":"message",@1!,"message":{"role":"user","content":"x"}}
			{"type":"message","timestamp":"soon","message":{"role":"assistant","content":"y"}}`, "[1 0]"},
		"Droid": {`{"type":"session_start"}
			{"type":"message",@1!,"message":{"role":"user","content":"x"}}`, "[1]"},
		"Gemini CLI": {`{"sessionId":"s","projectHash":"p","messages":[{"type":"user",@1!,"content":"x"},
			{"type":"gemini",@2!,"toolCalls":[{"id":"c","name":"ls",@3!,"result":"y"}]}]}`, "[1 2 3]"},
		"OpenCode": {`{"messages":[{"info":{"role":"user","time":{"created":1800000001000}},
			"parts":[{"type":"text","text":"x"}]},{"info":{"role":"assistant","time":{"created":1800000002000}},
			"parts":[{"type":"tool","callID":"c","state":{"time":{"end":1800000003000}}}]}]}`, "[1 2 3]"},
		"mini-swe-agent": {
			`{"trajectory_format":"m","messages":[{"role":"user","extra":{"timestamp":1800000001.5}}]}`, "[1]",
		},
		"Hermes": {`{"system_prompt":"s","messages":[{"role":"user","timestamp":1800000001}]}`, "[0 1]"},
	} {
		var seconds []int
		for _, at := range parse(t, stamps.Replace(c.file)).Times(0) {
			seconds = append(seconds, at.Second())
		}
		Equal(t, name, fmt.Sprint(seconds), c.want)
	}
}

func TestWhatASessionShowsOfItsRequests(t *testing.T) {
	reply := func(id, fields, usage string) string {
		return fmt.Sprintf(`{"uuid":%q,"type":"assistant",%s"message":{"content":"x","usage":{%s}}}`, id, fields, usage)
	}
	for name, c := range map[string]struct {
		file     string
		smallest int
		isHour   bool
	}{
		"the smallest, but no subagent's": {
			reply("a", "", `"input_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":300`) +
				reply("b", "", `"input_tokens":900`) + reply("c", `"isSidechain":true,`, `"input_tokens":5`),
			321, false,
		},
		"Codex": {`{"type":"response_item","payload":{"role":"user","content":"x"}}
			{"type":"event_msg","payload":{"info":{"last_token_usage":{"input_tokens":7}}}}`, 7, false},
		"billed for an hour":     {reply("a", "", `"cache_creation":{"ephemeral_1h_input_tokens":10}`), 0, true},
		"not billed for an hour": {reply("a", "", `"cache_creation":{"ephemeral_1h_input_tokens":0}`), 0, false},
		"a mark":                 {`{"cache_control":{"ttl":"1h"},"messages":[]}`, 0, true},
		"talk of a mark":         {`[{"role":"user","content":"{\"ttl\":\"1h\"}"}]`, 0, false},
	} {
		file := parse(t, c.file)
		Equal(t, name, file.SmallestPrompt(), c.smallest)
		Equal(t, name, file.UsesHourCache(), c.isHour)
	}
}
