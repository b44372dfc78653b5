package transcript

import (
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// Anthropic takes a system row among the messages only after a user row, and only if it is last or
// an assistant row follows. So such rows are placed after all others.

// placeSystemRows puts each row in the first legal place that is not before its own.
func (a *arranger) placeSystemRows() {
	if len(a.systemRows) == 0 {
		return
	}
	waiting := a.systemRows
	groups := make([][]*Row, len(a.rows)+1) // the system rows that go before each output row
	lastLegal := len(a.rows)
	for at := 1; at <= len(a.rows); at++ {
		isEnd := at == len(a.rows)
		if a.rows[at-1].role != RoleUser || !isEnd && a.rows[at].role != RoleAssistant {
			continue
		}
		due := 0
		for due < len(waiting) && (isEnd || waiting[due].Index < a.rows[at].original.Index) {
			due++
		}
		groups[at] = waiting[:due]
		waiting = waiting[due:]
		lastLegal = at
	}
	// If the assistant spoke last, there may be no later place, and the last one has to do.
	groups[lastLegal] = slices.Concat(groups[lastLegal], waiting)

	rows := make([]outputRow, 0, len(a.rows)+len(a.systemRows))
	for at, group := range groups {
		if len(group) > 0 {
			rows = append(rows, mergeSystemRows(group))
		}
		if at < len(a.rows) {
			rows = append(rows, a.rows[at])
		}
	}
	a.rows = rows
}

// mergeSystemRows joins the rows' content in order. Of a setting that several have, the last holds.
func mergeSystemRows(rows []*Row) outputRow {
	merged := outputOf(rows[0])
	if len(rows) == 1 {
		return merged
	}
	var blocks []*Block
	for _, row := range rows {
		out := outputOf(row)
		blocks = append(blocks, movable(out.content())...)
	}
	if len(blocks) > 0 {
		merged.blocks = blocks
	}
	merged.later = rows[1:]
	return merged
}

// withSettings copies the members of a later system row, other than its content, into a row.
func withSettings(row rawjson.Value, later *Row) rawjson.Value {
	for name, value := range later.raw.Members() {
		if string(name) == "content" {
			continue
		}
		if earlier := row.Get(string(name)); earlier.IsObject() && value.IsObject() {
			for key, setting := range value.Members() {
				earlier = earlier.With(string(key), setting)
			}
			value = earlier
		}
		row = row.With(string(name), value)
	}
	return row
}

// isMisplacedSystemRow reports whether Anthropic would refuse a row for where it stands.
func (t *Transcript) isMisplacedSystemRow(row *Row) bool {
	if t.Format != Anthropic || row.Role != RoleSystem {
		return false
	}
	followsUser := row.Index > 0 && t.Rows[row.Index-1].Role == RoleUser
	isLast := row.Index == len(t.Rows)-1
	return !followsUser || !isLast && t.Rows[row.Index+1].Role != RoleAssistant
}
