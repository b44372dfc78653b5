package transcript

import (
	"bytes"
	"cmp"
)

func responses() *syntax {
	return &syntax{
		systemMember: "instructions",
		resultMember: "output",
		textType:     "input_text",
		itemized:     true,
		userRow:      `{"type":"message","role":"user","content":[]}`,
		readRow:      readResponsesItem,
		readPart:     readOpenAIPart,
	}
}

func readResponsesItem(t *Transcript, row *Row) error {
	f := readFields(row.raw)
	block := Block{Kind: Opaque, slot: wholeRow, raw: row.raw, id: f.callID.Inner()}
	row.Role = RoleAssistant
	switch cmp.Or(string(f.typ.Inner()), "message") {
	case "message":
		err := readMessage(t, row, &f)
		if row.Role == RoleAssistant {
			row.ledBy = t.reasoningBefore(row)
		}
		return err
	case "function_call", "custom_tool_call":
		block.Kind, block.Tool, block.source, row.ledBy = Call, f.name.Text(), f.input, t.reasoningBefore(row)
	case "function_call_output", "custom_tool_call_output":
		block.Kind, block.source, row.Role = Result, f.output, RoleTool
	case "reasoning":
		if block.Kind, block.source = Reasoning, f.summary; len(f.content) > len(f.summary) {
			block.source = f.content
		}
	case "compaction", "compaction_summary":
		block.Kind = Anchor
	default:
		if bytes.HasSuffix(f.typ.Inner(), []byte("_output")) {
			row.Role, block.answers = RoleTool, true
		} else if row.ledBy = t.reasoningBefore(row); row.ledBy != nil {
			row.ledBy.Required = true // this item cannot do without its id
		}
		if len(block.id) == 0 && block.answers {
			block.id = f.id.Inner()
		}
	}
	t.add(row, block)
	return nil
}

// reasoningBefore returns the reasoning item of the assistant turn that the row continues.
func (t *Transcript) reasoningBefore(row *Row) *Block {
	if row.Index == 0 {
		return nil
	}
	previous := t.Rows[row.Index-1]
	if previous.Blocks[0].Kind == Reasoning {
		return previous.Blocks[0]
	}
	return previous.ledBy
}
