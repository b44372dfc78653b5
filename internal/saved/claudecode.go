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
	indexByID := map[string]int{}
	for _, r := range records {
		m := r.Map()
		id := m["uuid"].Text()
		if _, repeated := indexByID[id]; repeated || id == "" || m["isSidechain"].Is("true") {
			continue
		}
		node := &claudeRecord{parent: m["parentUuid"].Text(), kind: m["type"].Text(), line: r.line}
		if (node.kind == "user" || node.kind == "assistant") && !m["isApiErrorMessage"].Is("true") &&
			m["message"].IsObject() {
			node.message = m["message"].Map()
		}
		// These reach the model as user text: a built-in command's output, and what the user typed in mid-turn.
		if m["subtype"].Is(`"local_command"`) {
			node.kind = "user"
			node.message = map[string]rawjson.Value{"content": m["content"]}
		} else if m["attachment"].Get("type").Is(`"queued_command"`) {
			node.kind = "user"
			node.message = map[string]rawjson.Value{"content": m["attachment"].Get("prompt")}
		}
		if m["subtype"].Is(`"compact_boundary"`) || m["isCompactSummary"].Is("true") {
			node.parent = ""
		}
		indexByID[id] = len(tree)
		tree = append(tree, node)
	}
	warnings := markLiveBranch(tree, indexByID)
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
func markLiveBranch(tree []*claudeRecord, indexByID map[string]int) (warnings []string) {
	at := len(tree) - 1
	for at >= 0 && tree[at].message == nil {
		at--
	}
	for at >= 0 && !tree[at].live {
		node := tree[at]
		node.live = true
		if node.parent == "" {
			break
		}
		parent, known := indexByID[node.parent]
		if !known {
			parent = at - 1
			if parent >= 0 {
				const warning = "Warning: line %d names a parent that is not in the file; " +
					"the record before it was used."
				warnings = append(warnings, fmt.Sprintf(warning, node.line))
			}
		}
		at = parent
	}
	return warnings
}

// markParallelCalls marks the other blocks of a live reply, and their results. Claude Code stores
// parallel calls as siblings, so a walk along the parents misses them.
func markParallelCalls(tree []*claudeRecord) {
	replies := map[string]bool{}
	unanswered := map[string]bool{}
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
				node.live = true
				unanswered[id] = false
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
			row := rawjson.Value("{}").With("role", rawjson.Quote(role))
			rows = append(rows, row.With("content", rawjson.Array(blocks)))
		}
		results = nil
		others = nil
	}
	for _, node := range tree {
		content := node.message["content"]
		if !node.live || content.IsBlank() || content.Is("[]") {
			continue
		}
		if node.kind != role {
			flush()
		}
		role = node.kind
		if node.message["model"].IsString() && !node.message["model"].Is(`"<synthetic>"`) {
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
