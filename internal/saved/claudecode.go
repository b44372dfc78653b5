package saved

import (
	"fmt"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// claudeBookkeeping are the types of records and attachments that the model does not see, or that
// repeat what another record holds.
var claudeBookkeeping = []string{
	"system", "progress", "summary", "queue-operation", "last-prompt", "file-history-snapshot", "call-started",
	"api-request", "api-request-blob", "api-request-route", "api-request-shape", "tools-used", "cost-state",
	"atis-latch", "mode", "permission-mode", "custom-title", "ai-title", "tag", "agent-name", "pr-link",
	"prompt_snapshot", "command_permissions", "deferred_tools_record",
	"hook_cancelled", "hook_error_during_execution", "hook_non_blocking_error", "hook_system_message",
	"hook_permission_decision", "hook_deferred_tool",
}

func isClaudeCode(r record) bool {
	return r.Get("uuid").IsString() && (r.Get("parentUuid") != nil || r.Get("message").IsObject())
}

// isQwenCode recognises a record that is linked like Claude Code's, but holds one of Gemini's contents.
func isQwenCode(r record) bool {
	return r.Get("uuid").IsString() && r.Get("message").Get("parts").IsArray()
}

func readClaudeCode(records []record) (*File, error) {
	var warn warnings
	var history turns
	var lastReply claudeRecord
	for _, node := range buildClaudeTree(records, &warn).liveBranch() {
		history.now = node.at
		history.add(node.role, blocksOf(node.message["content"])...)
		if model := node.message["model"]; model.IsString() && !model.Is(`"<synthetic>"`) {
			lastReply = *node
		}
		if node.lostParent {
			warn.lostParent(node.line)
		}
		if node.unreadType != "" {
			// Its size is not counted, since an attachment is no sign of another agent.
			warn.unknown("attachments", node.unreadType, nil)
		}
	}
	rows := history.messages()
	if len(rows) == 0 && warn.leftOut.count == 0 {
		return nil, fmt.Errorf("%w, side chains apart", errNoMessages)
	}
	shape := claudeRequestShape(records, lastReply.request)
	settings := map[string]rawjson.Value{
		"model":  lastReply.message["model"],
		"system": shape.Get("system"),
		"tools":  shape.Get("tools"),
	}
	return asSession("Claude Code", "messages", rows, history.times, settings, warn)
}

func buildClaudeTree(records []record, warn *warnings) *claudeTree {
	tree := &claudeTree{byID: map[string]*claudeRecord{}}
	var boundaries []*claudeRecord
	previousID := ""
	for _, r := range records {
		fields := r.Map()
		id := fields["uuid"].Text()
		isSubagent := fields["isSidechain"].Is("true") || fields["parent_tool_use_id"].IsString()
		if tree.byID[id] != nil || isSubagent {
			continue
		}
		warnOfClaudeRecord(r, fields, warn)
		if id == "" {
			continue
		}
		node := newClaudeRecord(fields)
		node.line = r.line
		node.at = timeOf(fields["timestamp"])
		node.hookedCall = fields["attachment"].Get("toolUseID").Text()
		switch {
		case fields["subtype"].Is(`"compact_boundary"`):
			node.compaction = fields["compactMetadata"]
			boundaries = append(boundaries, node)
		case fields["isCompactSummary"].Is("true") && len(boundaries) == 0:
			// The oldest versions wrote no boundary, so their summary is the root.
		case fields["parentUuid"] == nil:
			// A log without links is one branch. As roots, all of its records but the last would be lost.
			node.parentID = previousID
		default:
			node.parentID = fields["parentUuid"].Text()
		}
		tree.add(id, node)
		previousID = id
	}
	tree.linkParents()

	lastMessage := tree.leaf
	for _, boundary := range boundaries {
		if lastMessage != nil && boundary.line > lastMessage.line {
			warn.add("the compaction at line %d has no summary yet; the messages before it were kept.", boundary.line)
		} else if boundary.preserves() && !tree.relink(boundary) {
			warn.add("the compaction at line %d preserved messages that are not all in the file; "+
				"only its summary was kept.", boundary.line)
		}
	}
	return tree
}

// warnOfClaudeRecord warns of a record that is neither read nor known to be bookkeeping.
func warnOfClaudeRecord(r record, fields map[string]rawjson.Value, warn *warnings) {
	kind := fields["type"].Text()
	isMessage := kind == "user" || kind == "assistant"
	isRead := fields["uuid"].Text() != "" && (isMessage || kind == "attachment")
	switch {
	case isMessage && fields["message"].Get("content") == nil:
		warn.noContent(r.Value)
	case !isRead && !slices.Contains(claudeBookkeeping, kind):
		warn.unknown("records", kind, r.Value)
	}
}

func newClaudeRecord(fields map[string]rawjson.Value) *claudeRecord {
	asUser := func(content rawjson.Value) *claudeRecord {
		return &claudeRecord{role: "user", message: map[string]rawjson.Value{"content": content}}
	}
	attachment := fields["attachment"].Get("type").Text()
	hookTexts, isHook := claudeHookTexts(fields["attachment"])
	switch kind := fields["type"].Text(); {
	case fields["isApiErrorMessage"].Is("true"):
	case (kind == "user" || kind == "assistant") && fields["message"].IsObject():
		return &claudeRecord{role: kind, message: fields["message"].Map(), request: fields["requestRef"].Text()}
	case fields["subtype"].Is(`"local_command"`):
		return asUser(fields["content"])
	case fields["rendered"].IsArray():
		// Newer versions store the text that they sent for an attachment, such as CLAUDE.md or a mode's rules.
		var blocks []rawjson.Value
		for message := range fields["rendered"].Elements() {
			blocks = append(blocks, blocksOf(message.Get("content"))...)
		}
		return asUser(rawjson.Array(blocks))
	case attachment == "queued_command":
		return asUser(fields["attachment"].Get("prompt"))
	case len(hookTexts) > 0:
		return asUser(asReminders(hookTexts...))
	case isHook, attachment == "session_context" && fields["attachment"].Get("context").Is("{}"):
		// It had nothing to tell the model.
	case fields["attachment"].Get("text").IsString():
		return asUser(asReminders(fields["attachment"].Get("text").Text()))
	case !slices.Contains(claudeBookkeeping, attachment):
		return &claudeRecord{unreadType: attachment}
	}
	return &claudeRecord{}
}

// asReminders returns a content with one reminder for each text.
func asReminders(texts ...string) rawjson.Value {
	var blocks []rawjson.Value
	for _, text := range texts {
		blocks = append(blocks, textBlock(rawjson.Quote("<system-reminder>\n"+text+"\n</system-reminder>")))
	}
	return rawjson.Array(blocks)
}

// claudeRequestShape returns the system prompt and tools of a request, which newer versions record.
func claudeRequestShape(records []record, request string) rawjson.Value {
	shapes := map[string]rawjson.Value{}
	hash := ""
	for _, r := range records {
		switch kind := r.Get("type").Text(); {
		case kind == "api-request-shape":
			shapes[r.Get("shapeHash").Text()] = r.Get("shape")
		case kind == "api-request" && r.Get("id").Text() == request:
			hash = r.Get("shapeHash").Text()
		}
	}
	return shapes[hash]
}
