package saved

import (
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// claudeRecord is one line of a Claude Code session, which is a tree of content blocks.
type claudeRecord struct {
	parent *claudeRecord
	// role and message are what the model sees of the record, if anything.
	role    string
	message map[string]rawjson.Value
	// request is the id of the request that a reply answered.
	request string
	// lostParentLine is the record's line, if the parent that it names is not in the file.
	lostParentLine int
	// unreadType names an attachment whose text is not in the file.
	unreadType string
	live       bool
}

// claudeTree has a session's records in the order in which the model reads them.
type claudeTree struct {
	records []*claudeRecord
	byID    map[string]*claudeRecord
	// leaf is the end of the live branch.
	leaf *claudeRecord
}

// preserved returns the records that a compaction kept, oldest first, and the record that they follow.
// It returns neither if one of them is not in the file.
func (t *claudeTree) preserved(metadata rawjson.Value) (kept []*claudeRecord, anchor *claudeRecord) {
	if list := metadata.Get("preservedMessages"); list.Get("uuids").IsArray() {
		for id := range list.Get("uuids").Elements() {
			kept = append(kept, t.byID[id.Text()])
		}
		anchor = t.byID[list.Get("anchorUuid").Text()]
		if anchor != nil && len(kept) > 0 && !slices.Contains(kept, nil) {
			return kept, anchor
		}
	}
	segment := metadata.Get("preservedSegment")
	head := t.byID[segment.Get("headUuid").Text()]
	kept = nil
	// The bound ends the walk if the parents form a cycle.
	for node := t.byID[segment.Get("tailUuid").Text()]; node != nil && len(kept) < len(t.records); node = node.parent {
		kept = append(kept, node)
		if node == head {
			slices.Reverse(kept)
			return kept, t.byID[segment.Get("anchorUuid").Text()]
		}
	}
	return nil, nil
}

// relink puts the records that a compaction kept after its anchor, and reports whether it could.
// In the file they stay where they were written, with their old parents.
func (t *claudeTree) relink(boundary *claudeRecord, metadata rawjson.Value) bool {
	kept, anchor := t.preserved(metadata)
	if anchor == nil {
		return false
	}
	headAt := slices.Index(t.records, kept[0])
	boundaryAt := slices.Index(t.records, boundary)
	anchorAt := slices.Index(t.records, anchor)
	if anchorAt < boundaryAt {
		return false
	}
	tail := kept[len(kept)-1]
	for _, node := range t.records {
		if node.parent == anchor {
			node.parent = tail
		}
	}
	if t.leaf == anchor {
		t.leaf = tail
	}
	previous := anchor
	for _, node := range kept {
		node.parent = previous
		node.lostParentLine = 0
		previous = node
	}
	if headAt < boundaryAt {
		t.records = slices.Concat(
			t.records[:headAt], t.records[boundaryAt:anchorAt+1], t.records[headAt:boundaryAt], t.records[anchorAt+1:])
	}
	return true
}

// liveBranch returns the records from the start, or from the last compaction, to the leaf.
func (t *claudeTree) liveBranch() []*claudeRecord {
	for node := t.leaf; node != nil && !node.live; node = node.parent {
		node.live = true
	}
	start := slices.IndexFunc(t.records, func(node *claudeRecord) bool { return node.live })
	if start < 0 {
		return nil
	}
	branch := slices.Clone(t.records[start:])
	markParallelCalls(branch)
	return slices.DeleteFunc(branch, func(node *claudeRecord) bool { return !node.live })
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
