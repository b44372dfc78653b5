package testkit

import "encoding/json"

// asConverse rewrites Anthropic's rows, which have the same structure under other names.
func asConverse(rows []map[string]any) []map[string]any {
	for _, row := range rows {
		row["content"] = converseParts(row["content"])
	}
	return rows
}

func converseParts(content any) (parts []any) {
	blocks, isList := content.([]any)
	if !isList {
		return []any{Object("text", content)}
	}
	for _, block := range blocks {
		parts = append(parts, conversePart(block.(map[string]any)))
	}
	return parts
}

func conversePart(b map[string]any) any {
	switch b["type"] {
	case "thinking":
		return Object(
			"reasoningContent",
			Object("reasoningText", Object("text", b["thinking"], "signature", b["signature"])),
		)
	case "image":
		return Object("image", Object("format", "png", "source", Object("bytes", b["source"].(map[string]any)["data"])))
	case "tool_use":
		return Object("toolUse", Object("toolUseId", b["id"], "name", b["name"], "input", b["input"]))
	case "tool_result":
		result := Object("toolUseId", b["tool_use_id"], "content", converseParts(b["content"]))
		if b["is_error"] == true {
			result["status"] = "error"
		}
		return Object("toolResult", result)
	}
	return Object("text", b["text"])
}

// converseNode holds the members by which Converse tells its parts apart.
type converseNode struct {
	Image, CachePoint   json.RawMessage
	ToolUse, ToolResult *struct {
		ToolUseID      string
		Input, Content json.RawMessage
	}
	Thought *struct{ ReasoningText struct{ Text string } } `json:"reasoningContent"`
}

// readConversePart reports false for text, and for the parts of other formats.
func (r *Reading) readConversePart(i int, part converseNode) bool {
	switch {
	case part.ToolUse != nil:
		r.add(i, "call", string(part.ToolUse.Input), part.ToolUse.ToolUseID)
	case part.ToolResult != nil:
		r.add(i, "result", textOf(part.ToolResult.Content), part.ToolResult.ToolUseID)
	case part.Thought != nil:
		r.add(i, "reasoning", part.Thought.ReasoningText.Text, "")
	case part.Image != nil:
		r.add(i, "image", "image", "")
	default:
		return part.CachePoint != nil
	}
	return true
}

// converseReply gives the events as they read once they are out of their frames.
func converseReply(halves []string, ending ReplyEnd) (whole any, events []any) {
	stop := [...]string{"end_turn", "tool_use", "guardrail_intervened", "max_tokens"}[ending]
	usage := Object(
		"inputTokens",
		ReplyInput-ReplyCached,
		"cacheReadInputTokens",
		ReplyCached,
		"outputTokens",
		ReplyOutput,
	)
	thought := Object("reasoningContent", Object("text", reasoning))
	content := []any{thought, Object("text", halves[0]+halves[1])}
	events = []any{
		Object("delta", thought),
		Object("delta", Object("text", halves[0])),
		Object("delta", Object("text", halves[1])),
	}
	if ending == CallsTool {
		call := Object("toolUse", Object("toolUseId", "c", "name", "look"))
		content, events = append(content, call), append(events, Object("start", call))
	}
	events = append(events, Object("stopReason", stop), Object("usage", usage))
	return Object("output", Object("message", Object("content", content)), "stopReason", stop, "usage", usage), events
}
