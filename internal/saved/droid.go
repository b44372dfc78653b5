package saved

import (
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// readDroid reads a log of Anthropic messages. It follows the file's order, since Droid repeats ids.
func readDroid(records []record) (*File, error) {
	var warn warnings
	var summary rawjson.Value
	var messages []record
	firstKept := 0
	for _, r := range records {
		switch kind := r.Get("type").Text(); {
		case kind == "message" && r.Get("message").Get("content") == nil:
			warn.noContent(r.Value)
		case kind == "message":
			messages = append(messages, r)
		case kind == "compaction_state" && !r.Get("summaryText").IsBlank():
			// The anchor is the last message that the summary covers.
			summary = r.Get("summaryText")
			anchor := r.Get("anchorMessage").Get("id").Text()
			isAnchor := func(m record) bool { return anchor != "" && m.Get("id").Text() == anchor }
			firstKept = slices.IndexFunc(messages, isAnchor) + 1
			if firstKept == 0 && len(messages) > 0 {
				warn.lostKeptMessages()
			}
		case kind == "session_start", kind == "session_end", kind == "todo_state", kind == "agent_turn_outcome":
		default:
			warn.unknown("records", kind, r.Value)
		}
	}

	var history turns
	history.add("user", blocksOf(summary)...)
	for _, r := range messages[firstKept:] {
		message := r.Get("message").Map()
		if message["visibility"].Is(`"user_only"`) {
			continue
		}
		history.now = timeOf(r.Get("timestamp"))
		for _, block := range blocksOf(message["content"]) {
			history.add(message["role"].Text(), droidBlock(block))
		}
	}
	return asSession("Droid", "messages", history.messages(), history.times, nil, warn)
}

// droidBlock takes Droid's bookkeeping off a thinking block. Another provider's signature is part of that.
func droidBlock(block rawjson.Value) rawjson.Value {
	if !block.Get("type").Is(`"thinking"`) {
		return block
	}
	if signer := block.Get("signatureProvider"); signer.IsNull() || signer.Is(`"anthropic"`) {
		return thinkingBlock(block.Get("thinking"), block.Get("signature"))
	}
	return thinkingBlock(block.Get("thinking"), nil)
}
