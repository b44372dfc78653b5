package saved

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/compactd/compactd/internal/rawjson"
)

// The frames in which pi sends its summaries. The opening line is how a summary is recognised later.
const (
	piSummaryEnd = "\n\n<summary>\n%s\n</summary>"
	piCompaction = "The conversation history before this point was compacted into the following summary:" + piSummaryEnd
	piBranch     = "The following is a summary of a branch that this conversation came back from:" + piSummaryEnd
)

// piReader turns the entries of a pi session into Anthropic messages.
type piReader struct {
	turns    turns
	warnings warnings
	model    rawjson.Value
	// unanswered are the ids of the last reply's calls that have no result yet.
	unanswered []rawjson.Value
}

func readPi(records []record) (*File, error) {
	var reader piReader
	branch := reader.liveBranch(records)
	for _, entry := range reader.sinceCompaction(branch, records) {
		reader.turns.now = timeOf(entry.Get("timestamp"))
		reader.addEntry(entry)
	}
	settings := map[string]rawjson.Value{"model": reader.model}
	return asSession("pi", "messages", reader.turns.messages(), reader.turns.times, settings, reader.warnings)
}

// liveBranch returns the entries from the root to the last one written. The first version of the
// format has no parents: each entry follows the one before it.
func (p *piReader) liveBranch(records []record) (branch []record) {
	indexByID := map[string]int{}
	for at, entry := range records {
		indexByID[entry.Get("id").Text()] = at
	}
	for at := len(records) - 1; at > 0; {
		entry := records[at]
		branch = append(branch, entry)
		parentID := entry.Get("parentId")
		parent, known := indexByID[parentID.Text()]
		switch {
		case parentID == nil:
			at--
		case parentID.IsNull():
			at = 0
		case known && parent < at:
			at = parent
		default:
			p.warnings.lostParent(entry.line)
			at--
		}
	}
	slices.Reverse(branch)
	return branch
}

// sinceCompaction adds the last compaction's summary, and returns the entries that follow the summary.
func (p *piReader) sinceCompaction(branch, records []record) []record {
	for at, entry := range slices.Backward(branch) {
		if !entry.Get("type").Is(`"compaction"`) {
			continue
		}
		if summary := entry.Get("summary").Text(); summary != piOwnSummary {
			p.addText(fmt.Sprintf(piCompaction, summary))
		}
		firstKeptID := entry.Get("firstKeptEntryId").Text()
		isFirstKept := func(r record) bool { return firstKeptID != "" && r.Get("id").Text() == firstKeptID }
		index, err := strconv.Atoi(string(entry.Get("firstKeptEntryIndex")))
		if err == nil && index >= 0 && index < len(records) {
			isFirstKept = func(r record) bool { return r.line == records[index].line }
		}
		firstKept := slices.IndexFunc(branch[:at+1], isFirstKept)
		if firstKept < 0 {
			p.warnings.lostKeptMessages()
			return branch
		}
		return branch[firstKept:]
	}
	return branch
}

func (p *piReader) addEntry(entry record) {
	switch kind := entry.Get("type").Text(); kind {
	case "message":
		p.addMessage(entry)
	case "custom_message":
		p.addUser(piBlocks(entry.Get("content"))...)
	case "branch_summary":
		if summary := entry.Get("summary"); !summary.IsBlank() {
			p.addText(fmt.Sprintf(piBranch, summary.Text()))
		}
	case "model_change":
		p.model = entry.Get("modelId")
	case "compaction", "thinking_level_change", "label", "session_info", "custom":
	default:
		p.warnings.unknown("entries", kind, entry.Value)
	}
}

func (p *piReader) addMessage(entry record) {
	message := entry.Get("message").Map()
	role := message["role"].Text()
	if message["content"] == nil && (role == "" || role == "user" || role == "assistant" || role == "toolResult") {
		p.warnings.noContent(entry.Value)
		return
	}
	switch role {
	case "user", "custom", "hookMessage":
		p.addUser(piBlocks(message["content"])...)
	case "bashExecution":
		if !message["excludeFromContext"].Is("true") {
			p.addText(piShellText(message))
		}
	case "assistant":
		p.addReply(message)
	case "toolResult":
		id := message["toolCallId"]
		p.unanswered = slices.DeleteFunc(p.unanswered, func(call rawjson.Value) bool { return call.Is(string(id)) })
		content := rawjson.Array(piBlocks(message["content"]))
		p.turns.add("user", resultBlock(id, content, message["isError"].Is("true")))
	default:
		p.warnings.unknown("messages", role, entry.Value)
	}
}

func (p *piReader) addReply(message map[string]rawjson.Value) {
	// pi does not send a reply that it never finished.
	if stop := message["stopReason"].Text(); stop == "aborted" || stop == "error" {
		return
	}
	p.closeCalls()
	p.model = message["model"]
	for _, block := range piReplyBlocks(message) {
		if block.Get("type").Is(`"tool_use"`) {
			p.unanswered = append(p.unanswered, block.Get("id"))
		}
		p.turns.add("assistant", block)
	}
}

// piReplyBlocks converts each block of a reply.
func piReplyBlocks(message map[string]rawjson.Value) (blocks []rawjson.Value) {
	signed := message["api"].Is(`"anthropic-messages"`)
	for _, block := range piBlocks(message["content"]) {
		switch kind := block.Get("type").Text(); {
		case kind == "toolCall":
			block = callBlock(block.Get("id"), block.Get("name"), block.Get("arguments"))
		case kind == "thinking" && signed && block.Get("redacted").Is("true"):
			block = redactedThinkingBlock(block.Get("thinkingSignature"))
		case kind == "thinking" && signed:
			block = thinkingBlock(block.Get("thinking"), block.Get("thinkingSignature"))
		case kind == "thinking":
			block = thinkingBlock(block.Get("thinking"), nil)
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func (p *piReader) addText(text string) { p.addUser(textBlock(rawjson.Quote(text))) }

func (p *piReader) addUser(blocks ...rawjson.Value) {
	p.closeCalls()
	p.turns.add("user", blocks...)
}

// closeCalls answers the calls that the conversation moved on from, as pi does.
func (p *piReader) closeCalls() {
	for _, id := range p.unanswered {
		p.turns.add("user", resultBlock(id, rawjson.Quote("No result provided"), true))
	}
	p.unanswered = nil
}

// piBlocks converts text and images, and leaves other blocks as they are.
func piBlocks(content rawjson.Value) []rawjson.Value {
	blocks := blocksOf(content)
	for i, block := range blocks {
		switch block.Get("type").Text() {
		case "text":
			blocks[i] = block.Without("textSignature")
		case "image":
			blocks[i] = mediaBlock("image", base64Source(block.Get("mimeType"), block.Get("data")))
		}
	}
	return blocks
}

// piShellText describes a command that the user ran from pi's prompt.
func piShellText(run map[string]rawjson.Value) string {
	output := "(no output)"
	if text := run["output"].Text(); text != "" {
		output = "```\n" + text + "\n```"
	}
	text := "Ran `" + run["command"].Text() + "`\n" + output
	if code := run["exitCode"].Scalar(); run["cancelled"].Is("true") {
		text += "\n\n(command cancelled)"
	} else if code != "" && code != "0" {
		text += "\n\nCommand exited with code " + code
	}
	if path := run["fullOutputPath"].Text(); path != "" && run["truncated"].Is("true") {
		text += "\n\n[Output truncated. Full output: " + path + "]"
	}
	return text
}
