package transcript

import (
	"bytes"
	"errors"
	"unique"

	"github.com/compactd/compactd/internal/rawjson"
)

func chat() *syntax {
	return &syntax{
		format:        Chat,
		contentMember: "content",
		textPrefix:    `{"type":"text","text":`,
		userRow:       `{"role":"user","content":""}`,
		Traits:        Traits{RefusesUserAfterResult: true},
		toolTemplate:  `{"type":"function","function":{%s,"parameters":%s}}`,
		readRow:       readChatRow,
		readPart:      readOpenAIPart,
		writeResult:   writeContentResult,
	}
}

func readChatRow(p *parser, row *Row) (err error) {
	f := readFields(row.raw)
	if row.Role, err = readRole(f.role); err != nil {
		return err
	}
	if err := p.refuseStrayText(row, &f); err != nil {
		return err
	}
	if row.Role == RoleTool {
		if f.toolCallID == nil { // other formats name the call in each part
			for part := range f.content.Elements() {
				if _, err := p.readPart(part); errors.As(err, &shapeError{}) {
					return err
				}
			}
		}
		p.add(row, resultRow(row, &f, f.toolCallID, f.content))
		return nil
	}

	row.hasAPIContent = f.apiContent.IsString()
	if row.Role == RoleAssistant {
		readChatReasoning(p, row, &f)
	}
	before := len(row.Blocks)
	if err := p.readContent(row, f.content); err != nil {
		return err
	}
	if err := readChatCalls(p, row, &f); err != nil {
		return err
	}
	if len(row.Blocks) == before {
		// An empty text block keeps the row in place when its reasoning is removed.
		p.add(row, Block{Kind: Text})
	}
	return nil
}

// resultRow returns the block of a row that is one result, with the id of its call and its output.
func resultRow(row *Row, f *fields, id, output rawjson.Value) Block {
	block := Block{Kind: Result, slot: wholeRow, id: id.Inner(), raw: row.raw, source: output}
	block.Failed = f.isFailed()
	block.Running = f.isRunning()
	return block
}

// readChatReasoning adds a block for each field that holds reasoning. Gateways
// repeat one text in several, so only the first is counted.
func readChatReasoning(p *parser, row *Row, f *fields) {
	for _, field := range [...]struct {
		name  string
		value rawjson.Value
	}{
		{"reasoning_content", f.reasoningContent},
		{"reasoning", f.reasoning},
		{"reasoning_details", f.details},
		{"thinking_blocks", f.thinkingBlocks},
	} {
		if len(field.value) <= len(`""`) || !field.value.IsString() && !field.value.IsArray() {
			continue
		}
		block := Block{Kind: Reasoning, slot: inMember, member: unique.Make(field.name), raw: field.value}
		block.Signed = field.value.IsArray() && bytes.Contains(field.value, []byte(`"signature"`))
		if field.name == "reasoning_details" {
			readEncryptedEntries(&block)
		}
		if len(row.Blocks) == 0 {
			block.source = field.value
		}
		p.add(row, block)
	}
}

func readChatCalls(p *parser, row *Row, f *fields) error {
	if !f.toolCalls.IsNull() && !f.toolCalls.IsArray() {
		return errors.New(`its "tool_calls" must be a list`)
	}
	for call := range f.toolCalls.Elements() {
		var id rawjson.Value
		tool := call // some agents save a call's name and arguments at its top level
		for name, value := range call.Members() {
			switch {
			case string(name) == "id":
				id = value
			case (string(name) == "function" || string(name) == "custom") && value.IsObject():
				tool = value
			}
		}
		named := readFields(tool)
		name := named.name.Text()
		p.add(row, Block{Kind: Call, slot: inToolCalls, id: id.Inner(), Tool: name, raw: call, source: named.input})
	}
	if f.functionCall.IsObject() && !f.hasToolCalls() {
		named := readFields(f.functionCall)
		block := Block{Kind: Call, slot: inMember, Tool: named.name.Text(), raw: f.functionCall, source: named.input}
		block.member = unique.Make("function_call")
		p.add(row, block)
	}
	return nil
}

func readOpenAIPart(part rawjson.Value, f *fields) (Block, error) {
	if f.typ.Is(`"tool_use"`) || f.typ.Is(`"tool_result"`) {
		return Block{}, errors.New("it holds an Anthropic tool block; " + oneFormat)
	}
	if f.typ.Is(`"thinking"`) || f.typ.Is(`"redacted_thinking"`) {
		return readAnthropicPart(part, f) // gateways pass these on
	}
	return Block{Kind: Opaque, raw: part, Pinned: !isOneOf(f.typ, disposableTypes)}, nil
}
