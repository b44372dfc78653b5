package transcript

import "github.com/compactd/compactd/internal/rawjson"

// detect picks the format by the first feature that only one format has. Plain text reads
// the same in all of them, and is taken for Chat.
func detect(body map[string]rawjson.Part, rows []rawjson.Item) Format {
	if body["messages"].IsNull() && body["input"].IsArray() {
		return Responses
	}
	if body["messages"].IsNull() && body["contents"].IsArray() {
		return Gemini
	}
	if isConverseBody(body) {
		return Converse
	}
	likely := Chat
	if !body["system"].IsNull() {
		likely = Anthropic
	}
	// Gemini's rows have parts without a type, and no content. Rows of the user alone have no other sign.
	onlyGeminiRows := true
	for _, row := range rows {
		f := readFields(row.Value)
		role, _ := readRole(f.role) // the parser reports a bad role, with its position
		isGeminiRow := f.parts != nil && f.content == nil && !hasTypedParts(f.parts)
		onlyGeminiRows = onlyGeminiRows && isGeminiRow && (f.role == nil || role == RoleUser)
		switch {
		case isGeminiRow && f.role.Is(`"model"`):
			return Gemini
		case role == RoleTool, f.hasToolCalls(), f.functionCall.IsObject():
			return Chat
		case f.role == nil && f.typ.IsString() && body["messages"].Value == nil:
			return Responses
		}
		for part := range f.content.Elements() {
			if isConversePart(part) {
				return Converse
			}
			switch string(part.Get("type").Inner()) {
			case "input_text", "output_text", "input_image", "input_file":
				if body["messages"].Value == nil {
					return Responses
				}
			case "tool_use", "tool_result", "server_tool_use", "mcp_tool_use", "compaction":
				return Anthropic
			case "thinking", "redacted_thinking", "image", "document":
				likely = Anthropic // but gateways put these in Chat rows too
			}
		}
	}
	if onlyGeminiRows {
		return Gemini
	}
	return likely
}
