package saved

import (
	"fmt"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// claudeRecord is one line of a Claude Code session, which is a tree of content blocks.
type claudeRecord struct {
	parent, kind string
	message      map[string]rawjson.Value
	line         int
	live         bool
}

func isClaudeCode(r record) bool {
	return r.Get("uuid").IsString() && (r.Get("parentUuid") != nil || r.Get("message").IsObject())
}

func readClaudeCode(records []record) (*File, error) {
	var tree []*claudeRecord
	places := map[string]int{}
	for _, r := range records {
		m := r.Map()
		id := m["uuid"].Text()
		if _, repeated := places[id]; repeated || id == "" || m["isSidechain"].Is("true") {
			continue
		}
		node := &claudeRecord{parent: m["parentUuid"].Text(), kind: m["type"].Text(), line: r.line}
		if (node.kind == "user" || node.kind == "assistant") && !m["isApiErrorMessage"].Is("true") && m["message"].IsObject() {
			node.message = m["message"].Map()
		}
		// These reach the model as user text: a built-in command's output, and what the user typed in mid-turn.
		if m["subtype"].Is(`"local_command"`) {
			node.kind, node.message = "user", map[string]rawjson.Value{"content": m["content"]}
		} else if m["attachment"].Get("type").Is(`"queued_command"`) {
			node.kind, node.message = "user", map[string]rawjson.Value{"content": m["attachment"].Get("prompt")}
		}
		if m["subtype"].Is(`"compact_boundary"`) || m["isCompactSummary"].Is("true") {
			node.parent = ""
		}
		places[id], tree = len(tree), append(tree, node)
	}
	warnings := markLiveBranch(tree, places)
	markParallelCalls(tree)

	rows, settings := claudeRows(tree)
	if len(rows) == 0 {
		return nil, fmt.Errorf("%w, side chains apart", errNoMessages)
	}
	f := asRequest("Claude Code", "messages", rows, settings)
	f.Notes = append(f.Notes, warnings...)
	return f, nil
}

// markLiveBranch walks from the last message back to the start or to the last compaction.
func markLiveBranch(tree []*claudeRecord, places map[string]int) (warnings []string) {
	at := len(tree) - 1
	for at >= 0 && tree[at].message == nil {
		at--
	}
	for at >= 0 && !tree[at].live {
		node := tree[at]
		if node.live = true; node.parent == "" {
			break
		}
		parent, known := places[node.parent]
		if !known {
			if parent = at - 1; parent >= 0 {
				warnings = append(warnings, fmt.Sprintf("Warning: line %d names a parent that is not in the file; the record before it was used.", node.line))
			}
		}
		at = parent
	}
	return warnings
}

// markParallelCalls adds what hangs beside the branch: the other blocks of a live reply, and their results.
func markParallelCalls(tree []*claudeRecord) {
	replies, unanswered := map[string]bool{}, map[string]bool{}
	for _, node := range tree {
		if id := node.message["id"].Text(); node.live && id != "" {
			replies[id] = true
		}
	}
	for _, node := range tree {
		node.live = node.live || replies[node.message["id"].Text()]
		for block := range node.message["content"].Elements() {
			if node.live && block.Get("type").Is(`"tool_use"`) {
				unanswered[block.Get("id").Text()] = true
			} else if node.live {
				delete(unanswered, block.Get("tool_use_id").Text())
			}
		}
	}
	for _, node := range tree {
		for block := range node.message["content"].Elements() {
			if id := block.Get("tool_use_id").Text(); unanswered[id] {
				node.live, unanswered[id] = true, false
			}
		}
	}
}

// claudeRows joins the live records into alternating messages, results first in each.
func claudeRows(tree []*claudeRecord) (rows []rawjson.Value, settings map[string]rawjson.Value) {
	var role string
	var results, others []rawjson.Value
	flush := func() {
		if blocks := slices.Concat(results, others); len(blocks) > 0 {
			rows = append(rows, rawjson.Value("{}").With("role", rawjson.Quote(role)).With("content", rawjson.Array(blocks)))
		}
		results, others = nil, nil
	}
	for _, node := range tree {
		content := node.message["content"]
		if !node.live || content.IsBlank() || content.Is("[]") {
			continue
		}
		if node.kind != role {
			flush()
		}
		if role = node.kind; node.message["model"].IsString() && !node.message["model"].Is(`"<synthetic>"`) {
			settings = node.message
		}
		if content.IsString() {
			others = append(others, rawjson.Value(`{"type":"text"}`).With("text", content))
		}
		for block := range content.Elements() {
			if block.Get("type").Is(`"tool_result"`) {
				results = append(results, block)
			} else {
				others = append(others, block)
			}
		}
	}
	flush()
	return rows, settings
}
