package saved

import (
	"slices"
	"time"

	"github.com/compactd/compactd/internal/rawjson"
)

// claudeRecord is one line of a Claude Code session, which is a tree of content blocks.
type claudeRecord struct {
	line     int
	at       time.Time
	parentID string
	parent   *claudeRecord
	// role and message are what the model sees of the record, if anything.
	role    string
	message map[string]rawjson.Value
	// request is the id of the request that a reply answered.
	request string
	// hookedCall is the id of the call that a hook's attachment is about.
	hookedCall string
	// compaction is a boundary's metadata.
	compaction rawjson.Value
	// lostParent is set if the parent that the record names is not in the file.
	lostParent bool
	// unreadType names an attachment whose text is not in the file.
	unreadType string
	live       bool
}

// preserves reports whether a boundary's compaction kept any messages.
func (r *claudeRecord) preserves() bool {
	listed := slices.Collect(r.compaction.Get("preservedMessages").Get("uuids").Elements())
	return len(listed) > 0 || r.compaction.Get("preservedSegment").IsObject()
}

// claudeTree has a session's records in the order in which the model reads them.
type claudeTree struct {
	records []*claudeRecord
	byID    map[string]*claudeRecord
	// leaf is the end of the live branch.
	leaf *claudeRecord
}

func (t *claudeTree) add(id string, node *claudeRecord) {
	t.byID[id] = node
	t.records = append(t.records, node)
	if node.message != nil {
		t.leaf = node
	}
}

// linkParents finds each record's parent. The record before it stands in for one that is not in the file.
func (t *claudeTree) linkParents() {
	for at, node := range t.records {
		node.parent = t.byID[node.parentID]
		if node.parent == nil && node.parentID != "" && at > 0 {
			node.parent = t.records[at-1]
			node.lostParent = true
		}
	}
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
func (t *claudeTree) relink(boundary *claudeRecord) bool {
	kept, anchor := t.preserved(boundary.compaction)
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
		node.lostParent = false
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

// markParallelCalls marks the other blocks of a live reply, their results, and what hooks said of them.
// Claude Code stores parallel calls as siblings, so a walk along the parents misses them.
func markParallelCalls(tree []*claudeRecord) {
	replies := map[string]bool{}
	calls := map[string]bool{}
	unanswered := map[string]bool{}
	for _, node := range tree {
		if id := node.message["id"].Text(); node.live && id != "" {
			replies[id] = true
		}
	}
	for _, node := range tree {
		isHookOfLiveCall := node.hookedCall != "" && calls[node.hookedCall]
		node.live = node.live || replies[node.message["id"].Text()] || isHookOfLiveCall
		for block := range node.message["content"].Elements() {
			if node.live && block.Get("type").Is(`"tool_use"`) {
				calls[block.Get("id").Text()] = true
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
