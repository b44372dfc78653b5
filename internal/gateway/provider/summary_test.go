package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func routeIn(format string) Route {
	return Route{endpoint: endpoint{Format: transcript.Format(format)}}
}

func TestOnlyWhatWouldPreventASummaryIsChanged(t *testing.T) {
	t.Parallel()
	// A summary of 1,000 tokens is allowed 4,048. With no want, the body must stay as it is.
	for _, c := range []struct{ format, body, want string }{
		{format: "anthropic", body: `{"tool_choice":{"type":"auto"},"max_tokens":32000,"output_config":{}}`},
		{"anthropic", `{"tool_choice":{"type":"any"},"stop_sequences":["#"],"max_tokens":9}`, `{"max_tokens":4048}`},
		{"anthropic", `{"output_config":{"format":{},"effort":"low"}}`, `{"output_config":{"effort":"low"}}`},
		{
			"anthropic", `{"thinking":{"budget_tokens":5000},"max_tokens":5100}`,
			`{"thinking":{"budget_tokens":5000},"max_tokens":9048}`,
		},
		{format: "chat", body: `{"tool_choice":"auto","parallel_tool_calls":true,"prompt_cache_key":"k"}`},
		{"chat", `{"tool_choice":"required","n":3,"stop":"#","response_format":{}}`, `{"tool_choice":"none"}`},
		{"chat", `{"max_completion_tokens":9}`, `{"max_completion_tokens":4048}`},
		{format: "responses", body: `{"text":{"format":{"type":"text"},"verbosity":"low"},"store":false}`},
		{
			"responses", `{"text":{"format":{"type":"json_object"},"verbosity":"low"},"background":true}`,
			`{"text":{"verbosity":"low"}}`,
		},
		{"responses", `{"tool_choice":{"name":"f"}}`, `{"tool_choice":"none"}`},
		{"responses", `{"max_output_tokens":9}`, `{"max_output_tokens":4048}`},
		{format: "gemini", body: `{"toolConfig":{"functionCallingConfig":{"mode":"AUTO"}},"generationConfig":{}}`},
		{
			"gemini", `{"toolConfig":{"functionCallingConfig":{"mode":"ANY"}},` +
				`"generationConfig":{"responseSchema":{},"candidateCount":2,"maxOutputTokens":9}}`,
			`{"toolConfig":{},"generationConfig":{"maxOutputTokens":4048}}`,
		},
		{
			"gemini", `{"tool_config":{"function_calling_config":{"mode":"any"}},` +
				`"generation_config":{"response_mime_type":"application/json","max_output_tokens":9}}`,
			`{"tool_config":{},"generation_config":{"max_output_tokens":4048}}`,
		},
		{format: "converse", body: `{"toolConfig":{"toolChoice":{"auto":{}}},"inferenceConfig":{"maxTokens":32000}}`},
		{
			"converse", `{"toolConfig":{"tools":[],"toolChoice":{"any":{}}},"outputConfig":{"textFormat":{}},` +
				`"inferenceConfig":{"stopSequences":["#"],"maxTokens":9}}`,
			`{"toolConfig":{"tools":[]},"outputConfig":{},"inferenceConfig":{"maxTokens":4048}}`,
		},
		{
			"converse",
			`{"additionalModelRequestFields":{"thinking":{"budget_tokens":5000}},"inferenceConfig":{"maxTokens":5100}}`,
			`{"additionalModelRequestFields":{"thinking":{"budget_tokens":5000}},"inferenceConfig":{"maxTokens":9048}}`,
		},
	} {
		if c.want == "" {
			c.want = c.body
		}
		Equal(t, c.format, string(routeIn(c.format).ForSummary([]byte(c.body), 1000)), c.want)
	}
	Equal(t, "the most that is asked for",
		string(routeIn("chat").ForSummary([]byte(`{"max_tokens":9}`), 6000)), `{"max_tokens":8192}`)
}

func TestOnlyAReplyThatEndsWellIsASummary(t *testing.T) {
	t.Parallel()
	for _, format := range Formats() {
		for ending, want := range map[ReplyEnd]events.Code{
			Stops: "", CallsTool: events.LLMBadOutput, Refuses: events.LLMRefused, IsCutOff: events.LLMBadOutput,
		} {
			for _, isStreamed := range []bool{false, true} {
				t.Run(fmt.Sprint(format, "/", ending, "/", isStreamed), func(t *testing.T) {
					reply := routeIn(format).ReadReply([]byte(ReplyIn(format, Summary, ending, isStreamed)))
					Equal(t, "text", reply.Text, Summary)
					Equal(t, "calls a tool", reply.CallsTool, ending == CallsTool)
					Equal(t, "usage", [3]int{reply.Usage.Prompt, reply.Usage.CacheRead, reply.OutputTokens},
						[3]int{ReplyInput, ReplyCached, ReplyOutput})
					var code events.Code
					if _, failure := llm.Accept(reply.Output); failure != nil {
						code = failure.Code
					}
					Equal(t, "failure", code, want)
				})
			}
		}
	}
}

func TestAStreamThatBrokeOffHasNoReasonForStopping(t *testing.T) {
	t.Parallel()
	for _, format := range Formats() {
		stream := ReplyIn(format, Summary, Stops, true)
		broken := stream[:strings.LastIndex(stream, "Talked")]
		Equal(t, format, routeIn(format).ReadReply([]byte(broken)).Finish, "")
	}
}

func TestRepliesInLessUsualShapesAreRead(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ format, response, want string }{
		"Gemini's stream as an array": {"gemini", `[{"candidates":[{"content":{"parts":[{"text":"a"}]}}]},` + "\n" +
			`{"candidates":[{"content":{"parts":[{"text":"b"}]},"finishReason":"STOP"}]}]`, "ab STOP"},
		"a prompt that Gemini blocked": {"gemini", `{"promptFeedback":{"blockReason":"SAFETY"}}`, " SAFETY"},
		"a last event with no items": {"responses", `data: {"type":"response.output_item.done","item":` +
			`{"type":"message","content":[{"text":"ab"}]}}` + "\n\n" +
			`data: {"type":"response.completed","response":{"status":"completed","output":[]}}`, "ab completed"},
		"chat content in parts": {"chat", `{"choices":[{"finish_reason":"stop","message":{"content":` +
			`[{"type":"thinking","thinking":[{"text":"hm"}]},{"type":"text","text":"ab"}]}}]}`, "ab stop"},
		"a page": {"chat", "<html>Bad gateway</html>", " "},
	} {
		reply := routeIn(c.format).ReadReply([]byte(c.response))
		Equal(t, name, reply.Text+" "+reply.Finish, c.want)
	}
}

func TestASubscriptionIsKnownByItsLogin(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		path, header, value string
		want                bool
	}{
		{"/v1/messages", "Authorization", "Bearer sk-ant-oat01-x", true},
		{"/v1/messages", "X-Api-Key", "sk-ant-oat01-x", true},
		{"/v1/messages", "Anthropic-Beta", "a-2025,oauth-2025-04-20", true},
		{"/v1/responses", "Chatgpt-Account-Id", "a", true},
		{"/backend-api/codex/responses", "Authorization", "Bearer x", true},
		{"/v1internal:generateContent", "Authorization", "Bearer ya29.x", true},
		{"/chat/completions", "Copilot-Integration-Id", "chat", true},
		{"/v1/messages", "Authorization", "Bearer sk-ant-api03-x", false},
		{"/v1/responses", "Authorization", "Bearer sk-proj-x", false},
		{"/v1/projects/p/locations/l/models/m:generateContent", "Authorization", "Bearer ya29.x", false},
	} {
		request := httptest.NewRequest(http.MethodPost, c.path, nil)
		request.Header.Set(c.header, c.value)
		Equal(t, c.path+" "+c.value, IsSubscription(request), c.want)
	}
}
