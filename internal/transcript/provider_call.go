package transcript

import (
	"bytes"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// ProviderCall is a call that the provider ran itself, such as a web search or a tool of an MCP server.
type ProviderCall struct {
	Tool string
	// Args is a JSON object, or nil.
	Args rawjson.Value
	// Result is the readable text of what came back, without encoded data.
	Result []byte
	// Answered means that the transcript shows the call's end, and Failed that it ended badly.
	Answered, Failed bool
}

// ProviderCall reads the opaque block that holds such a call. It reports false for any other block.
func (b *Block) ProviderCall() (ProviderCall, bool) {
	if b.Kind != Opaque || b.answers {
		return ProviderCall{}, false
	}
	members := b.raw.Map()
	switch kind := members["type"].Text(); {
	case kind == "server_tool_use", kind == "mcp_tool_use":
		return anthropicProviderCall(members, b.Pair), true
	case b.runsCode:
		return geminiProviderCall(b.raw, b.Pair), true
	case b.byProvider:
		return geminiToolCall(b.raw, b.Pair), true
	case b.slot == wholeRow && slices.Contains(providerItems, kind):
		return responsesProviderCall(kind, members), true
	case b.slot == wholeRow && !b.Pinned && b.Pair != nil:
		tool := strings.TrimSuffix(kind, "_call")
		return ProviderCall{Tool: tool, Result: readable(b.Pair.raw), Answered: true}, true
	}
	return ProviderCall{}, false
}

func anthropicProviderCall(use map[string]rawjson.Value, result *Block) ProviderCall {
	call := ProviderCall{Tool: use["name"].Text(), Args: use["input"]}
	if result == nil {
		return call
	}
	content := result.raw.Get("content")
	exitCode := content.Get("return_code")
	call.Answered = true
	call.Result = readable(content)
	call.Failed = result.raw.Get("is_error").Is("true") ||
		bytes.HasSuffix(content.Get("type").Inner(), []byte("_error")) ||
		!exitCode.IsNull() && !exitCode.Is("0")
	return call
}

// providerItems are the types of Responses item that hold both a call and its result.
var providerItems = []string{
	"web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call",
}

func responsesProviderCall(kind string, item map[string]rawjson.Value) ProviderCall {
	call := ProviderCall{Tool: strings.TrimSuffix(kind, "_call")}
	switch kind {
	case "mcp_call":
		call.Tool = item["name"].Text()
		if args := rawjson.Trim([]byte(item["arguments"].Text())); args.IsObject() {
			call.Args = args
		}
		call.Result = readable(item["output"])
	case "web_search_call":
		call.Args = item["action"]
		call.Result = readable(item["results"])
	case "file_search_call":
		call.Args = objectOf("queries", item["queries"])
		call.Result = readable(item["results"])
	case "code_interpreter_call":
		call.Args = objectOf("code", item["code"])
		call.Result = readable(item["outputs"])
	case "image_generation_call":
		call.Args = objectOf("prompt", item["revised_prompt"])
	}
	call.Failed = item["status"].Is(`"failed"`)
	if !item["error"].IsBlank() {
		call.Failed = true
		call.Result = readable(item["error"])
	}
	hasOutput := item["status"].IsNull() && len(call.Result) > 0
	call.Answered = call.Failed || hasOutput || item["status"].Is(`"completed"`)
	return call
}

func readable(value rawjson.Value) []byte {
	return bytes.TrimSpace(appendReadable(nil, value, false))
}

// objectOf returns an object of one member, or nil if there is no value.
func objectOf(name string, value rawjson.Value) rawjson.Value {
	if value.IsNull() {
		return nil
	}
	return rawjson.Value("{}").With(name, value)
}
