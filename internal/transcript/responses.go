package transcript

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

func responses() *syntax {
	return &syntax{
		format:        Responses,
		systemMembers: []string{"instructions"},
		contentMember: "content",
		textPrefix:    `{"type":"input_text","text":`,
		itemized:      true,
		userRow:       `{"type":"message","role":"user","content":[]}`,
		Traits:        Traits{DropsItemIDs: true},
		toolTemplate:  `{"type":"function",%s,"parameters":%s,"strict":false}`,
		refuse:        refuseResponses,
		markedList:    markedListOfItem,
		readSystem:    (*parser).readContent,
		readRow:       readResponsesItem,
		readPart:      readOpenAIPart,
		writeResult:   writeResponsesResult,
	}
}

func readResponsesItem(p *parser, row *Row) error {
	f := readFields(row.raw)
	block := Block{Kind: Opaque, slot: wholeRow, raw: row.raw, id: f.callID.Inner()}
	row.Role = RoleAssistant
	row.hasID = f.id.IsString()
	switch cmp.Or(string(f.typ.Inner()), "message") {
	case "message":
		p.knownRows++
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
		block = resultRow(row, &f, f.callID, f.output)
	case "reasoning":
		block.Kind = Reasoning
		block.source = f.summary
		if len(f.content) > len(f.summary) {
			block.source = f.content
		}
		block.sealed = sealedTokens(f.encrypted)
	case "compaction", "compaction_summary":
		block.Kind = Anchor
	default:
		return readSpecialItem(p, row, &f, block)
	}
	p.knownRows++
	p.add(row, block)
	return nil
}

// readSpecialItem reads an item that is neither a message, reasoning, nor a function's call or output.
func readSpecialItem(p *parser, row *Row, f *fields, block Block) error {
	block.hashedWhole = true
	kind := string(f.typ.Inner())
	if isOutputItem(f.typ) {
		row.Role = RoleTool
		block.answers = true
		if len(block.id) == 0 {
			block.id = f.id.Inner()
		}
	}
	reasoning := p.reasoningBefore(row)
	// Removing reasoning also removes the ids of its items, and most of these items need theirs.
	needsID := true
	switch kind {
	case "shell_call", "apply_patch_call":
		needsID = false
		readHostedCall(&block, kind)
	case "local_shell_call", "computer_call", "program":
		readHostedCall(&block, kind)
	case "shell_call_output", "local_shell_call_output", "apply_patch_call_output", "computer_call_output",
		"program_output":
		readHostedResult(&block, kind, f)
	case "context_compaction":
		block.Kind = Anchor
	case "additional_tools", "configuration_update", "compaction_trigger":
		block.Pinned = true
		row.Role = RoleSystem
		row.isTrigger = kind == "compaction_trigger"
	case "current_time_reminder", "reasoning_deadline":
		block.Pinned = true
		block.newestOnly = true
		row.Role = RoleSystem
	case "clock_call", "clock_call_output", "video_read_call", "video_read_call_output",
		"video_metadata_call", "video_metadata_call_output":
		// These only look something up, so each pair may leave with its round.
	case "tool_search_call", "tool_search_output", "mcp_approval_request":
		block.Pinned = true
	default:
		if slices.Contains(providerItems, kind) {
			break
		}
		if err := p.refuseRow(row); err != nil {
			return err
		}
		p.knownRows--
		block.Pinned = true
		inStep := block.id != nil || reasoning != nil || bytes.HasSuffix(f.typ.Inner(), []byte("_call"))
		if !inStep {
			row.Role = RoleSystem
		}
	}
	if row.Role == RoleAssistant && block.Kind != Anchor && reasoning != nil {
		row.reasoning = reasoning
		reasoning.required = reasoning.required || needsID
		reasoning.Pinned = reasoning.Pinned || block.Pinned
	}
	p.knownRows++
	p.add(row, block)
	return nil
}

func isOutputItem(itemType rawjson.Value) bool {
	return bytes.HasSuffix(itemType.Inner(), []byte("_output"))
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

func refuseResponses(p *parser) error {
	switch {
	case !p.t.Setting("conversation").IsBlank():
		return heldByProvider(`the body has "conversation"`)
	case p.knownRows == 0:
		return shapeError{"no row is a message, a call or a result, so this looks like an event log", sendTheRequest}
	}
	return nil
}

// markedListOfItem knows that only input parts take a cache mark.
func markedListOfItem(row rawjson.Value) string {
	switch kind := row.Get("type").Text(); {
	case kind == "function_call_output", kind == "custom_tool_call_output":
		return "output"
	case kind != "" && kind != "message", row.Get("role").Is(`"assistant"`):
		return ""
	}
	return "content"
}
