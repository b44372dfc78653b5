package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// fields are the members that rows and content parts have in any format.
type fields struct {
	typ, role, content, apiContent, text, name, id, toolCallID, callID rawjson.Value
	input, output, isError, toolCalls, functionCall                    rawjson.Value
	reasoningContent, reasoning, details, thinkingBlocks               rawjson.Value
	thinking, signature, summary, encrypted, data                      rawjson.Value
	status, parts, caller                                              rawjson.Value
}

// readFields finds every known member in one pass over the object.
func readFields(object rawjson.Value) (f fields) {
	for name, value := range object.Members() {
		if field := f.named(name); field != nil {
			*field = value
		}
	}
	return f
}

func (f *fields) named(name []byte) *rawjson.Value {
	switch string(name) {
	case "type":
		return &f.typ
	case "role":
		return &f.role
	case "content":
		return &f.content
	case "api_content":
		return &f.apiContent
	case "text":
		return &f.text
	case "name":
		return &f.name
	case "id":
		return &f.id
	case "tool_call_id", "tool_use_id":
		return &f.toolCallID
	case "call_id":
		return &f.callID
	case "input", "arguments":
		return &f.input
	case "output":
		return &f.output
	case "is_error":
		return &f.isError
	case "tool_calls":
		return &f.toolCalls
	case "function_call":
		return &f.functionCall
	case "reasoning_content":
		return &f.reasoningContent
	case "reasoning":
		return &f.reasoning
	case "reasoning_details":
		return &f.details
	case "thinking_blocks":
		return &f.thinkingBlocks
	case "thinking":
		return &f.thinking
	case "signature":
		return &f.signature
	case "summary":
		return &f.summary
	case "encrypted_content":
		return &f.encrypted
	case "data":
		return &f.data
	case "status":
		return &f.status
	case "parts", "toolInvocations":
		return &f.parts
	case "caller":
		return &f.caller
	}
	return nil
}

func (f *fields) hasToolCalls() bool { return firstOf(f.toolCalls) != nil }

// firstOf returns the first element of a list, or nil.
func firstOf(list rawjson.Value) rawjson.Value {
	for element := range list.Elements() {
		return element
	}
	return nil
}

func (f *fields) isRunning() bool { return f.status.Is(`"running"`) || f.status.Is(`"in_progress"`) }

func (f *fields) isFailed() bool {
	return f.isError.Is("true") || f.status.Is(`"failed"`) || f.status.Is(`"error"`)
}

func readRole(role rawjson.Value) (Role, error) {
	is := func(name string) bool { return bytes.EqualFold(role.Inner(), []byte(name)) }
	switch {
	case is("user"):
		return RoleUser, nil
	case is("assistant"):
		return RoleAssistant, nil
	case is("tool"), is("function"):
		return RoleTool, nil
	case is("system"), is("developer"):
		return RoleSystem, nil
	case role.IsNull():
		return 0, errors.New(`it has no "role"`)
	}
	return 0, fmt.Errorf("its role is %.24s; expected system, developer, user, assistant or tool", role)
}

// readContent adds the blocks of a row's content: a string, a list of parts, or null.
func (p *parser) readContent(row *Row, content rawjson.Value) error {
	switch {
	case content.IsString():
		p.add(row, Block{Kind: Text, source: content})
	case !content.IsArray() && !content.IsNull():
		return errors.New(`its "content" must be a string, a list of parts or null`)
	}
	for part := range content.Elements() {
		block, err := p.readPart(part)
		if err != nil {
			return err
		}
		p.add(row, block)
	}
	return nil
}

func (p *parser) readPart(part rawjson.Value) (Block, error) {
	if part.IsString() {
		return Block{Kind: Text, raw: part, source: part}, nil
	}
	p.part = readFields(part)
	f := &p.part
	if err := p.refusePart(part, f); err != nil {
		return Block{}, err
	}
	if isOneOf(f.typ, textTypes) && f.text.IsString() {
		return Block{Kind: Text, raw: part, source: f.text}, nil
	}
	if isOneOf(f.typ, mediaTypes) {
		return Block{Kind: Media, raw: part}, nil
	}
	return p.t.syntax.readPart(part, f)
}

// The types of part.
var (
	textTypes  = []string{"text", "input_text", "output_text", ""}
	mediaTypes = []string{"image", "image_url", "input_image", "document", "file", "input_file", "input_audio"}
	// disposableTypes are known to carry no state. Every other part that is only passed through is pinned.
	disposableTypes = []string{
		"text", "input_text", "output_text", "refusal", "thinking", "compaction", "fallback",
		"search_result", "computer_screenshot", "server_tool_use", "mcp_tool_use", "mcp_tool_result",
		"web_search_tool_result", "web_fetch_tool_result", "code_execution_tool_result",
		"bash_code_execution_tool_result", "text_editor_code_execution_tool_result",
	}
)

func isOneOf(name rawjson.Value, names []string) bool {
	return slices.Contains(names, string(name.Inner()))
}
