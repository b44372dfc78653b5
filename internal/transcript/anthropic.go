package transcript

import (
	"bytes"
	"errors"

	"github.com/compactd/compactd/internal/rawjson"
)

func anthropic() *syntax {
	return &syntax{
		format:           Anthropic,
		systemMembers:    []string{"system"},
		contentMember:    "content",
		textPrefix:       `{"type":"text","text":`,
		userRow:          `{"role":"user","content":[]}`,
		Traits:           Traits{MaxCacheMarks: 4},
		placesSystemRows: true,
		toolTemplate:     `{%s,"input_schema":%s}`,
		readSystem:       (*parser).readContent,
		readRow:          readAnthropicRow,
		readPart:         readAnthropicPart,
		writeResult:      writeContentResult,
	}
}

var errChatTools = errors.New("it holds a Chat Completions tool call or result; " + oneFormat)

// readMessage reads a row of a format whose calls and results are not fields of a message.
func readMessage(p *parser, row *Row, f *fields) (err error) {
	if row.Role, err = readMessageRole(f); err != nil {
		return err
	}
	if err := p.refuseStrayText(row, f); err != nil {
		return err
	}
	return p.readContent(row, f.content)
}

// readMessageRole refuses a message that has Chat's calls, or is one of its results.
func readMessageRole(f *fields) (Role, error) {
	role, err := readRole(f.role)
	if err == nil && (role == RoleTool || f.hasToolCalls()) {
		return role, errChatTools
	}
	return role, err
}

func readAnthropicRow(p *parser, row *Row) error {
	f := readFields(row.raw)
	err := readMessage(p, row, &f)
	row.hasSettings = row.Role == RoleSystem && !row.raw.Get("output_config").IsNull()
	row.clears = row.Role == RoleSystem && row.raw.Get("clear_at").Is(`"next_user_message"`)
	if row.countOf(Anchor) > 0 {
		p.t.Start = row.Index // the provider ignores all that precedes its own compaction
	}
	return err
}

func readAnthropicPart(part rawjson.Value, f *fields) (Block, error) {
	block := Block{Kind: Opaque, raw: part}
	switch kind := string(f.typ.Inner()); {
	case kind == "tool_use":
		block.Kind = Call
		block.id = f.id.Inner()
		block.Tool = f.name.Text()
		block.source = f.input
		block.byProgram = bytes.HasPrefix(f.caller.Get("type").Inner(), []byte("code_execution_"))
	case kind == "tool_result":
		block.Kind = Result
		block.id = f.toolCallID.Inner()
		block.source = f.content
		block.Failed = f.isFailed()
		block.NoError = f.isError.Is("false") || f.status.Is(`"completed"`)
		block.Running = f.isRunning()
	case kind == "thinking" && f.thinking.IsString(), kind == "redacted_thinking":
		block.Kind = Reasoning
		block.source = f.thinking
		block.Signed = kind == "redacted_thinking" || !f.signature.IsBlank()
		if f.thinking.IsBlank() { // the text is omitted, and the provider reads it from the signature
			block.sealed = sealedTokens(f.signature) + sealedTokens(f.data)
		}
	case kind == "compaction" && !f.content.IsNull():
		block.Kind = Anchor
	case f.toolCallID.IsString(): // the result of a tool that the provider runs
		block.id = f.toolCallID.Inner()
		block.answers = true
	case f.input != nil: // the call of such a tool
		block.id = f.id.Inner()
	}
	block.Pinned = block.Kind == Opaque && !isOneOf(f.typ, disposableTypes)
	return block, nil
}

// NamesTexts reports whether the request says, by ids made from their text, which blocks the user typed. The provider
// judges risky calls by that. Moved into the handoff, a "do not push" would no longer count as the user's.
func (t *Transcript) NamesTexts() bool { return !t.Setting("safeguards").IsNull() }
