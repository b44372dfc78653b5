package transcript

import (
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// Anthropic takes a system row among the messages only after a user row or a server tool's result, and
// only if it is last or an assistant row follows. So such rows are placed after all others.

// staysAfterServerResult reports whether a system row follows a server tool's result, and keeps both its neighbours.
func (a *arranger) staysAfterServerResult(row *Row) bool {
	rows := a.t.Rows
	keepsNext := row.Index == len(rows)-1 || a.Live(rows[row.Index+1]) && rows[row.Index+1].Role == RoleAssistant
	followsResult := row.Index > 0 && rows[row.Index-1].endsInServerResult() &&
		a.Stays(a.t.Blocks[row.Blocks[0].Index-1])
	return followsResult && keepsNext
}

func (r *Row) endsInServerResult() bool {
	last := r.Blocks[len(r.Blocks)-1]
	return r.Role == RoleAssistant && last.answers
}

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
		if lastLegal < at && slices.ContainsFunc(groups[at], (*Row).Clears) {
			// A row that clears cannot be merged, so the lasting ones go to the place before.
			clearing, lasting := splitByClearing(groups[at])
			groups[lastLegal] = slices.Concat(groups[lastLegal], lasting)
			groups[at] = clearing
		}
		lastLegal = at
	}
	// If the assistant spoke last, there may be no later place, and the last one has to do.
	groups[lastLegal] = slices.Concat(groups[lastLegal], waiting)

	rows := make([]outputRow, 0, len(a.rows)+len(a.systemRows))
	for at, group := range groups {
		clearing, lasting := splitByClearing(group)
		if len(lasting) > 0 {
			rows = append(rows, a.mergeSystemRows(lasting))
		}
		for _, row := range clearing {
			rows = append(rows, a.outputOf(row))
		}
		if at < len(a.rows) {
			rows = append(rows, a.rows[at])
		}
	}
	a.rows = rows
}

func splitByClearing(rows []*Row) (clearing, lasting []*Row) {
	for _, row := range rows {
		if row.clears {
			clearing = append(clearing, row)
		} else {
			lasting = append(lasting, row)
		}
	}
	return clearing, lasting
}

// mergeSystemRows joins the rows' content in order. Of a setting that several have, the last holds.
func (a *arranger) mergeSystemRows(rows []*Row) outputRow {
	merged := a.outputOf(rows[0])
	if len(rows) == 1 {
		return merged
	}
	var blocks []outputBlock
	for _, row := range rows {
		blocks = append(blocks, movable(a.remaining(row))...)
	}
	if len(blocks) > 0 {
		merged.blocks = blocks
		merged.isChanged = true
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
	if !t.syntax.placesSystemRows || row.Role != RoleSystem {
		return false
	}
	if row.Index == 0 {
		return true
	}
	// A row that clears has no other way to share a place than to stand beside a lasting one.
	previous := t.Rows[row.Index-1]
	followsWell := previous.Role == RoleUser || previous.endsInServerResult() ||
		row.clears && previous.Role == RoleSystem
	if row.Index == len(t.Rows)-1 {
		return !followsWell
	}
	next := t.Rows[row.Index+1]
	return !followsWell || next.Role != RoleAssistant && !next.clears
}
