package saved

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// openCodeMessage is a message of an OpenCode export. One part holds both a call and its result.
type openCodeMessage struct {
	info  map[string]rawjson.Value
	parts []rawjson.Value
}

// openCodeReader turns those messages into Anthropic's.
type openCodeReader struct {
	turns    turns
	warnings warnings
	// results wait for the end of the step that made their calls.
	results []rawjson.Value
}

func isOpenCode(file map[string]rawjson.Value) bool {
	for message := range file["messages"].Elements() {
		return message.Get("info").IsObject() && message.Get("parts").IsArray()
	}
	return false
}

func readOpenCode(export map[string]rawjson.Value) (*File, error) {
	var messages []openCodeMessage
	for message := range export["messages"].Elements() {
		parts := slices.Collect(message.Get("parts").Elements())
		messages = append(messages, openCodeMessage{message.Get("info").Map(), parts})
	}
	messages = withoutReverted(messages, export["info"].Get("revert"))

	var reader openCodeReader
	settings := map[string]rawjson.Value{}
	for _, message := range reader.sinceCompaction(messages) {
		switch role := message.info["role"].Text(); {
		case role != "user" && role != "assistant":
			reader.warnings.unknown("messages", role, rawjson.Array(message.parts))
		case message.isSent():
			reader.turns.now = timeOf(message.info["time"].Get("created"))
			reader.addMessage(role, message.parts)
		}
	}
	for _, message := range messages {
		if model := message.info["modelID"]; model.IsString() {
			settings["model"] = model
		}
	}
	return asSession("OpenCode", "messages", reader.turns.messages(), reader.turns.times, settings, reader.warnings)
}

func indexOfMessage(messages []openCodeMessage, id rawjson.Value) int {
	return slices.IndexFunc(messages, func(m openCodeMessage) bool {
		return id.IsString() && m.info["id"].Text() == id.Text()
	})
}

// withoutReverted removes what the user undid, which OpenCode deletes only at the next prompt.
func withoutReverted(messages []openCodeMessage, revert rawjson.Value) []openCodeMessage {
	at := indexOfMessage(messages, revert.Get("messageID"))
	if at < 0 {
		return messages
	}
	partID := revert.Get("partID").Text()
	if partID == "" {
		return messages[:at]
	}
	parts := messages[at].parts
	if end := slices.IndexFunc(parts, func(p rawjson.Value) bool { return p.Get("id").Text() == partID }); end >= 0 {
		messages[at].parts = parts[:end]
	}
	return messages[:at+1]
}

// sinceCompaction returns the last finished compaction, the tail that it kept, and what came after it.
func (o *openCodeReader) sinceCompaction(messages []openCodeMessage) []openCodeMessage {
	for summary, message := range slices.Backward(messages) {
		if !message.info["summary"].Is("true") || message.info["finish"].IsBlank() || !message.info["error"].IsNull() {
			continue
		}
		request := indexOfMessage(messages[:summary], message.info["parentID"])
		if request < 0 {
			o.warnings.lostKeptMessages()
			return messages
		}
		tail := request
		for _, part := range messages[request].parts {
			if id := part.Get("tail_start_id"); id.IsString() {
				tail = indexOfMessage(messages[:request+1], id)
			}
		}
		if tail < 0 {
			o.warnings.lostKeptMessages()
			tail = 0
		}
		return slices.Concat(messages[request:summary+1], messages[tail:request], messages[summary+1:])
	}
	return messages
}

// isSent is false for a reply that failed, unless the user stopped it after it had said or done something.
func (m openCodeMessage) isSent() bool {
	if m.info["error"].IsNull() {
		return true
	}
	isOutput := func(part rawjson.Value) bool { return part.Get("type").Is(`"text"`) || part.Get("type").Is(`"tool"`) }
	return m.info["error"].Get("name").Is(`"MessageAbortedError"`) && slices.ContainsFunc(m.parts, isOutput)
}

func (o *openCodeReader) addMessage(role string, parts []rawjson.Value) {
	for _, part := range parts {
		switch kind := part.Get("type").Text(); kind {
		case "text":
			if !part.Get("ignored").Is("true") {
				o.turns.add(role, textBlock(part.Get("text")))
			}
		case "reasoning":
			o.turns.add(role, openCodeThinking(part))
		case "file":
			o.turns.add(role, openCodeFile(part)...)
		case "tool":
			o.turns.add(role, callBlock(part.Get("callID"), part.Get("tool"), part.Get("state").Get("input")))
			o.turns.now = timeOf(part.Get("state").Get("time").Get("end"))
			o.results = append(o.results, openCodeResult(part))
		case "compaction":
			o.turns.add(role, textBlock(rawjson.Quote("What did we do so far?")))
		case "subtask":
			o.turns.add(role, textBlock(rawjson.Quote("The following tool was executed by the user")))
		case "step-start":
			o.endStep()
		case "step-finish", "snapshot", "patch", "agent", "retry":
		default:
			o.warnings.unknown("parts", kind, part)
		}
	}
	o.endStep()
}

func (o *openCodeReader) endStep() {
	o.turns.add("user", o.results...)
	o.results = nil
}

func openCodeThinking(part rawjson.Value) rawjson.Value {
	anthropic := part.Get("metadata").Get("anthropic")
	if data := anthropic.Get("redactedData"); data.IsString() {
		return redactedThinkingBlock(data)
	}
	return thinkingBlock(part.Get("text"), anthropic.Get("signature"))
}

func openCodeResult(part rawjson.Value) rawjson.Value {
	id := part.Get("callID")
	state := part.Get("state").Map()
	switch status := state["status"].Text(); {
	case status == "error":
		partial := state["metadata"].Get("output")
		if state["metadata"].Get("interrupted").Is("true") && partial.IsString() {
			// OpenCode sends what the tool had printed. The flag keeps that from reading as a success.
			return resultBlock(id, partial, true)
		}
		return resultBlock(id, state["error"], true)
	case status != "completed":
		return resultBlock(id, rawjson.Quote("[Tool execution was interrupted]"), true)
	case !state["time"].Get("compacted").IsNull():
		return resultBlock(id, rawjson.Quote("[Old tool result content cleared]"), false)
	}
	var files []rawjson.Value
	for file := range state["attachments"].Elements() {
		files = append(files, openCodeFile(file)...)
	}
	if len(files) == 0 {
		return resultBlock(id, state["output"], false)
	}
	return resultBlock(id, rawjson.Array(slices.Insert(files, 0, textBlock(state["output"]))), false)
}

// openCodeFile returns an attached file's block. A text file or a folder has none: a text part holds its content.
func openCodeFile(file rawjson.Value) []rawjson.Value {
	mediaType := file.Get("mime").Text()
	if mediaType == "text/plain" || mediaType == "application/x-directory" {
		return nil
	}
	kind := "document"
	if strings.HasPrefix(mediaType, "image/") {
		kind = "image"
	}
	source := object(`{"type":"url"}`).with("url", file.Get("url"))
	if _, data, inline := strings.Cut(file.Get("url").Text(), ";base64,"); inline {
		source = base64Source(file.Get("mime"), rawjson.Quote(data))
	}
	return []rawjson.Value{mediaBlock(kind, source)}
}
