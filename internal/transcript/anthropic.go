package transcript

import (
	"errors"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

func anthropic() *syntax {
	return &syntax{
		systemMember: "system",
		resultMember: "content",
		textType:     "text",
		userRow:      `{"role":"user","content":[]}`,
		readRow:      readAnthropicRow,
		readPart:     readAnthropicPart,
	}
}

var errChatTools = errors.New("it holds a Chat Completions tool call or result; a transcript must keep to one format")

// readMessage reads a row of a format whose calls and results are not fields of a message.
func readMessage(t *Transcript, row *Row, f *fields) (err error) {
	if row.Role, err = readRole(f.role); err != nil {
		return err
	}
	if row.Role == RoleTool || f.hasToolCalls() {
		return errChatTools
	}
	return t.readContent(row, f.content)
}

func readAnthropicRow(t *Transcript, row *Row) error {
	f := readFields(row.raw)
	err := readMessage(t, row, &f)
	if slices.ContainsFunc(row.Blocks, func(b *Block) bool { return b.Kind == Anchor }) {
		t.Start = row.Index
	}
	return err
}

func readAnthropicPart(part rawjson.Value, f *fields) (Block, error) {
	block := Block{Kind: Opaque, raw: part}
	switch kind := string(f.typ.Inner()); {
	case kind == "tool_use":
		block.Kind, block.id, block.Tool, block.source = Call, f.id.Inner(), f.name.Text(), f.input
	case kind == "tool_result":
		block.Kind, block.id, block.source, block.Failed = Result, f.answered.Inner(), f.content, f.isError.Is("true")
	case kind == "thinking" && f.thinking.IsString(), kind == "redacted_thinking":
		block.Kind, block.source, block.Signed = Reasoning, f.thinking, kind != "thinking" || !f.signature.IsBlank()
	case kind == "compaction" && !f.content.IsNull():
		block.Kind = Anchor
	case f.answered.IsString():
		block.id, block.answers = f.answered.Inner(), true // a server tool's result
	case f.input != nil:
		block.id = f.id.Inner() // and its call
	}
	return block, nil
}
