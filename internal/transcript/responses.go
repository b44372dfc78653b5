package transcript

import (
	"bytes"
	"cmp"
)

func responses() *syntax {
	return &syntax{
		format:       Responses,
		systemMember: "instructions",
		resultMember: "output",
		textType:     "input_text",
		itemized:     true,
		userRow:      `{"type":"message","role":"user","content":[]}`,
		readRow:      readResponsesItem,
		readPart:     readOpenAIPart,
	}
}

func readResponsesItem(p *parser, row *Row) error {
	f := readFields(row.raw)
	block := Block{Kind: Opaque, slot: wholeRow, raw: row.raw, id: f.callID.Inner()}
	row.Role = RoleAssistant
	switch cmp.Or(string(f.typ.Inner()), "message") {
	case "message":
		err := readMessage(p, row, &f)
		if row.Role == RoleAssistant {
			row.reasoning = p.reasoningBefore(row)
		}
		return err
	case "function_call", "custom_tool_call":
		block.Kind = Call
		block.Tool = f.name.Text()
		block.source = f.input
		row.reasoning = p.reasoningBefore(row)
	case "function_call_output", "custom_tool_call_output":
		row.Role = RoleTool
		block.Kind = Result
		block.source = f.output
	case "reasoning":
		block.Kind = Reasoning
		block.source = f.summary
		if len(f.content) > len(f.summary) {
			block.source = f.content
		}
	case "compaction", "compaction_summary":
		block.Kind = Anchor
	default:
		if bytes.HasSuffix(f.typ.Inner(), []byte("_output")) {
			row.Role = RoleTool
			block.answers = true
			if len(block.id) == 0 {
				block.id = f.id.Inner()
			}
			break
		}
		// Removing reasoning also removes the ids of its items, and an unknown item may need its id.
		row.reasoning = p.reasoningBefore(row)
		if row.reasoning != nil {
			row.reasoning.Required = true
		}
	}
	p.add(row, block)
	return nil
}

// reasoningBefore returns the reasoning item of the assistant turn that the row continues.
func (p *parser) reasoningBefore(row *Row) *Block {
	if row.Index == 0 {
		return nil
	}
	previous := p.t.Rows[row.Index-1]
	if previous.Blocks[0].Kind == Reasoning {
		return previous.Blocks[0]
	}
	return previous.reasoning
}
