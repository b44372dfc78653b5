package testkit

import (
	"cmp"
	"strings"
)

// ReplyEnd is how a model's reply ends.
type ReplyEnd int

// The endings.
const (
	Stops ReplyEnd = iota
	CallsTool
	Refuses
	IsCutOff
)

// The usage that each [ReplyIn] reports. The input includes the cache's reads.
const (
	ReplyInput  = 5000
	ReplyCached = 4000
	ReplyOutput = 70
)

// ReplyIn writes a provider's response, whole or as a stream of events. Reasoning precedes its text.
func ReplyIn(format, text string, ending ReplyEnd, isStreamed bool) string {
	write := map[string]func([]string, ReplyEnd) (any, []any){
		"chat": chatReply, "anthropic": anthropicReply, "responses": responsesReply, "gemini": geminiReply,
		"converse": converseReply,
	}[format]
	letters := []rune(text)
	whole, events := write([]string{string(letters[:len(letters)/2]), string(letters[len(letters)/2:])}, ending)
	if !isStreamed {
		return JSON(whole)
	}
	var stream strings.Builder
	for _, event := range events {
		stream.WriteString("data: " + JSON(event) + "\n\n")
	}
	if format == "chat" {
		stream.WriteString("data: [DONE]\n\n")
	}
	return stream.String()
}

const reasoning = "Let me think."

func chatReply(halves []string, ending ReplyEnd) (whole any, events []any) {
	finish := [...]string{"stop", "tool_calls", "stop", "length"}[ending]
	usage := Object("prompt_tokens", ReplyInput, "completion_tokens", ReplyOutput,
		"prompt_tokens_details", Object("cached_tokens", ReplyCached))
	message := func(text string) any {
		fields := Object("content", text, "reasoning_content", reasoning, "refusal", nil, "tool_calls", []any{})
		if ending == CallsTool {
			fields["tool_calls"] = []any{Object("id", "c", "function", Object("name", "look", "arguments", "{}"))}
		}
		if ending == Refuses {
			fields["refusal"] = "No."
		}
		return fields
	}
	choice := func(pairs ...any) map[string]any { return Object("choices", []any{Object(pairs...)}, "usage", nil) }
	reply := choice("message", message(halves[0]+halves[1]), "finish_reason", finish)
	reply["usage"] = usage
	return reply, []any{
		choice("delta", message(halves[0]), "finish_reason", nil),
		choice("delta", Object("content", halves[1]), "finish_reason", nil),
		choice("delta", Object(), "finish_reason", finish),
		Object("choices", []any{}, "usage", usage),
	}
}

func anthropicReply(halves []string, ending ReplyEnd) (whole any, events []any) {
	stop := [...]string{"end_turn", "tool_use", "refusal", "max_tokens"}[ending]
	usage := func(output int) any {
		return Object("input_tokens", ReplyInput-ReplyCached, "cache_read_input_tokens", ReplyCached,
			"output_tokens", output)
	}
	start := func(block any) any { return Object("type", "content_block_start", "content_block", block) }
	delta := func(pairs ...any) any { return Object("type", "content_block_delta", "delta", Object(pairs...)) }
	content := []any{
		Object("type", "thinking", "thinking", reasoning),
		Object("type", "text", "text", halves[0]+halves[1]),
	}
	events = []any{
		Object("type", "message_start", "message", Object("content", []any{}, "stop_reason", nil, "usage", usage(1))),
		start(Object("type", "thinking", "thinking", "")), delta("type", "thinking_delta", "thinking", reasoning),
		start(Object("type", "text", "text", "")),
		delta("type", "text_delta", "text", halves[0]), delta("type", "text_delta", "text", halves[1]),
	}
	if ending == CallsTool {
		call := Object("type", "tool_use", "id", "c", "name", "look", "input", Object())
		content, events = append(content, call), append(events, start(call))
	}
	spent := Object("output_tokens", ReplyOutput)
	events = append(events,
		Object("type", "message_delta", "delta", Object("stop_reason", stop), "usage", spent),
		Object("type", "message_stop"))
	return Object("type", "message", "content", content, "stop_reason", stop, "usage", usage(ReplyOutput)), events
}

func responsesReply(halves []string, ending ReplyEnd) (whole any, events []any) {
	parts := []any{Object("type", "output_text", "text", halves[0]+halves[1])}
	if ending == Refuses {
		parts = append(parts, Object("type", "refusal", "refusal", "No."))
	}
	output := []any{
		Object("type", "reasoning", "content", []any{Object("type", "reasoning_text", "text", reasoning)}),
		Object("type", "message", "role", "assistant", "status", "completed", "content", parts),
	}
	if ending == CallsTool {
		output = append(output, Object("type", "function_call", "call_id", "c", "name", "look", "arguments", "{}"))
	}
	status := cmp.Or(map[ReplyEnd]string{IsCutOff: "incomplete"}[ending], "completed")
	response := Object("status", status, "output", output, "usage", Object("input_tokens", ReplyInput,
		"input_tokens_details", Object("cached_tokens", ReplyCached), "output_tokens", ReplyOutput))
	if ending == IsCutOff {
		response["incomplete_details"] = Object("reason", "max_output_tokens")
	}
	events = []any{
		Object("type", "response.created", "response", Object("status", "in_progress", "usage", nil)),
		Object("type", "response.output_text.delta", "delta", halves[0]),
		Object("type", "response.output_text.delta", "delta", halves[1]),
	}
	for _, item := range output {
		events = append(events, Object("type", "response.output_item.done", "item", item))
	}
	return response, append(events, Object("type", "response."+status, "response", response))
}

func geminiReply(halves []string, ending ReplyEnd) (whole any, events []any) {
	const thoughts = 20
	parts := []any{Object("text", reasoning, "thought", true), Object("text", halves[0]), Object("text", halves[1])}
	if ending == CallsTool {
		parts = append(parts, Object("functionCall", Object("name", "look", "args", Object())))
	}
	last := func(parts []any) any {
		finish := [...]string{"STOP", "STOP", "SAFETY", "MAX_TOKENS"}[ending]
		return Object("candidates", []any{Object("content", Object("parts", parts), "finishReason", finish)},
			"usageMetadata", Object("promptTokenCount", ReplyInput, "cachedContentTokenCount", ReplyCached,
				"candidatesTokenCount", ReplyOutput-thoughts, "thoughtsTokenCount", thoughts))
	}
	return last(
			parts,
		), []any{
			Object("candidates", []any{Object("content", Object("parts", parts[:2]))}),
			last(parts[2:]),
		}
}
