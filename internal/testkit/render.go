package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// Formats lists the formats that scripts render to.
func Formats() []string { return []string{"chat", "anthropic", "responses", "gemini", "converse"} }

// listOf names the member that holds a format's messages.
func listOf(format string) string {
	return cmp.Or(map[string]string{"responses": "input", "gemini": "contents"}[format], "messages")
}

// Render writes a script as a request body.
func Render(format string, parts ...any) []byte {
	body := Object("model", "test-model")
	if format == "anthropic" || format == "converse" {
		body["model"] = "claude-test-model" // which is taken to bind its thinking to the prompt
	}
	steps := Script(parts...)
	system := map[string]string{"anthropic": "system", "responses": "instructions"}[format]
	if format == "gemini" && steps[0].Role == "system" {
		body["systemInstruction"] = Object("parts", []any{Object("text", steps[0].Text)})
		steps = steps[1:]
	}
	if format == "converse" && steps[0].Role == "system" {
		body["system"] = []any{Object("text", steps[0].Text)}
		steps = steps[1:]
	}
	if system != "" && steps[0].Role == "system" {
		body[system] = steps[0].Text
		steps = steps[1:]
	}
	body[listOf(format)] = Rows(format, "c", steps)
	return []byte(JSON(body))
}

// Continue appends steps to a body, as an agent that keeps working would. The tag keeps call ids apart.
func Continue(format string, body []byte, tag string, parts ...any) []byte {
	list := listOf(format)
	rows := slices.Collect(rawjson.Trim(body).Get(list).Elements())
	for _, row := range Rows(format, tag, Script(parts...)) {
		rows = append(rows, rawjson.Value(JSON(row)))
	}
	return rawjson.Trim(body).With(list, rawjson.Array(rows))
}

// Rows renders steps as messages.
func Rows(format, tag string, steps []Step) (rows []map[string]any) {
	if format == "converse" {
		return asConverse(Rows("anthropic", tag, steps))
	}
	for i, step := range steps {
		step.Calls = slices.Clone(step.Calls)
		for k := range step.Calls {
			step.Calls[k].ID = cmp.Or(step.Calls[k].ID, fmt.Sprintf("%s%d_%d", tag, i, k))
		}
		switch format {
		case "anthropic":
			rows = appendAnthropic(rows, step)
		case "gemini":
			rows = appendGemini(rows, step)
		case "responses":
			rows = append(rows, responsesRows(step, fmt.Sprint(tag, i))...)
		default:
			rows = append(rows, chatRows(step)...)
		}
	}
	return rows
}

func chatRows(step Step) []map[string]any {
	row := Object("role", step.Role, "content", nil)
	if step.Text != "" {
		row["content"] = step.Text
	}
	if step.Image != "" {
		row["content"] = []any{
			Object("type", "text", "text", step.Text),
			Object("type", "image_url", "image_url", Object("url", "data:image/png;base64,"+step.Image)),
		}
	}
	if step.Reasoning != "" {
		row["reasoning_content"] = step.Reasoning
	}
	var calls []any
	var results, then []map[string]any
	for _, c := range step.Calls {
		if !c.Orphan {
			calls = append(
				calls,
				Object("id", c.ID, "type", "function", "function", Object("name", c.Tool, "arguments", c.Args)),
			)
			row["tool_calls"] = calls
		}
		result := Object("role", "tool", "tool_call_id", c.ID, "content", c.Result)
		if c.Image != "" {
			result["content"] = []any{
				Object("type", "text", "text", c.Result),
				Object("type", "image_url", "image_url", Object("url", "data:image/png;base64,"+c.Image)),
			}
		}
		if !c.Waiting {
			results = append(results, result)
		}
		if c.Then != "" {
			then = append(then, Object("role", "user", "content", c.Then))
		}
	}
	return slices.Concat([]map[string]any{row}, results, then)
}

func appendAnthropic(rows []map[string]any, step Step) []map[string]any {
	image := func(data string) any {
		return Object("type", "image", "source", Object("type", "base64", "media_type", "image/png", "data", data))
	}
	var blocks, results, then []any
	if step.Reasoning != "" {
		blocks = append(blocks, Object("type", "thinking", "thinking", step.Reasoning, "signature", "c2lnbmVk"))
	}
	if step.Text != "" {
		blocks = append(blocks, Object("type", "text", "text", step.Text))
	}
	if step.Image != "" {
		blocks = append(blocks, image(step.Image))
	}
	for _, c := range step.Calls {
		if !c.Orphan {
			blocks = append(
				blocks,
				Object("type", "tool_use", "id", c.ID, "name", c.Tool, "input", json.RawMessage(c.Args)),
			)
		}
		result := Object("type", "tool_result", "tool_use_id", c.ID, "content", c.Result)
		if c.Image != "" {
			result["content"] = []any{Object("type", "text", "text", c.Result), image(c.Image)}
		}
		if c.Failed {
			result["is_error"] = true
		}
		if !c.Waiting {
			results = append(results, result)
		}
		if c.Then != "" {
			then = append(then, Object("type", "text", "text", c.Then))
		}
	}
	rows = appendTurn(rows, step.Role, "content", blocks)
	return appendTurn(rows, "user", "content", append(results, then...))
}

// appendTurn adds parts to a format in which turns alternate.
func appendTurn(rows []map[string]any, role, member string, parts []any) []map[string]any {
	if last := len(rows) - 1; last >= 0 && rows[last]["role"] == role && role == "user" {
		rows[last][member] = append(rows[last][member].([]any), parts...)
	} else if len(parts) > 0 {
		rows = append(rows, Object("role", role, member, parts))
	}
	return rows
}

func appendGemini(rows []map[string]any, step Step) []map[string]any {
	image := func(data string) any { return Object("inlineData", Object("mimeType", "image/png", "data", data)) }
	var parts, results, then []any
	if step.Reasoning != "" {
		parts = append(parts, Object("text", step.Reasoning, "thought", true))
	}
	if step.Text != "" {
		parts = append(parts, Object("text", step.Text))
	}
	if step.Image != "" {
		parts = append(parts, image(step.Image))
	}
	for _, c := range step.Calls {
		if !c.Orphan {
			call := Object("id", c.ID, "name", c.Tool, "args", json.RawMessage(c.Args))
			parts = append(parts, Object("functionCall", call, "thoughtSignature", "c2lnbmVk"))
		}
		result := Object("id", c.ID, "name", c.Tool, "response", Object("output", c.Result))
		if c.Failed {
			result["response"] = Object("error", c.Result)
		}
		if c.Image != "" {
			result["parts"] = []any{image(c.Image)}
		}
		if !c.Waiting {
			results = append(results, Object("functionResponse", result))
		}
		if c.Then != "" {
			then = append(then, Object("text", c.Then))
		}
	}
	role := "user" // there are no system rows
	if step.Role == "assistant" {
		role = "model"
	}
	rows = appendTurn(rows, role, "parts", parts)
	return appendTurn(rows, "user", "parts", append(results, then...))
}

func responsesRows(step Step, id string) (rows []map[string]any) {
	message := func(role, text, image string) map[string]any {
		if role == "assistant" {
			content := []any{Object("type", "output_text", "text", text)}
			return Object("type", "message", "id", "msg_"+id, "role", role, "phase", "commentary", "content", content)
		}
		return Object("type", "message", "role", role, "content", responsesParts(text, image))
	}
	if step.Reasoning != "" {
		summary := []any{Object("type", "summary_text", "text", step.Reasoning)}
		reasoning := Object("type", "reasoning", "id", "rs_"+id, "encrypted_content", "c2VhbGVk", "summary", summary)
		rows = append(rows, reasoning)
	}
	if step.Text != "" {
		rows = append(rows, message(step.Role, step.Text, step.Image))
	}
	var results, then []map[string]any
	for _, c := range step.Calls {
		if !c.Orphan {
			rows = append(
				rows,
				Object("type", "function_call", "id", "fc_"+id, "call_id", c.ID, "name", c.Tool, "arguments", c.Args),
			)
		}
		result := Object("type", "function_call_output", "call_id", c.ID, "output", c.Result)
		if c.Image != "" {
			result["output"] = responsesParts(c.Result, c.Image)
		}
		if !c.Waiting {
			results = append(results, result)
		}
		if c.Then != "" {
			then = append(then, message("user", c.Then, ""))
		}
	}
	return slices.Concat(rows, results, then)
}

func responsesParts(text, image string) []any {
	parts := []any{Object("type", "input_text", "text", text)}
	if image != "" {
		parts = append(parts, Object("type", "input_image", "image_url", "data:image/png;base64,"+image))
	}
	return parts
}
