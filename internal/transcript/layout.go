package transcript

import "slices"

// Layout is the text to add when a transcript is written, by where it goes.
type Layout struct {
	// System goes at the end of the system prompt, which must exist.
	System string
	// First opens the first user row, which is created if there is none.
	First string
	// Last goes at the last place where user text is legal.
	Last string
	// Lead is a user row to move ahead of all other turns.
	Lead *Row
	// Seam is a row that did not follow its predecessor in the agent's own transcript.
	Seam *Row
}

// AddedTokens is the most that placing one text of a [Layout] costs beyond the text itself.
const AddedTokens = RowTokens + 2

// outputRow is one row of the output.
type outputRow struct {
	original *Row // nil for a row that the layout created
	role     Role
	blocks   []outputBlock
	// isChanged is false while the row is the original.
	isChanged bool
	// later are the system rows that merged into this one.
	later []*Row
}

// HasSystem reports whether there is a system prompt to add to.
func (t *Transcript) HasSystem() bool {
	return t.system != nil || t.lastPromptRow() >= 0
}

// lastPromptRow is the index of the last message among the opening system rows, or -1. The others hold state.
func (t *Transcript) lastPromptRow() int {
	at := t.PromptRows() - 1
	for at >= 0 && t.Rows[at].Blocks[0].slot == wholeRow {
		at--
	}
	return at
}

// arranger decides which rows the output has, and which blocks go in each.
type arranger struct {
	*View
	layout Layout
	rows   []outputRow
	// previous is the index in the transcript of the row that was placed last.
	previous int
	// carried holds the blocks of merged rows, which go into the last row. They are inserted once, when
	// no more rows merge: copying them at every merge would take quadratic time.
	carried []outputBlock
	// systemRows and trigger have rules for their places, so they are placed after all other rows.
	systemRows []*Row
	trigger    *Row
}

// arrange returns the output's rows: those that remain, with the layout's texts in place.
func arrange(v *View, layout Layout) []outputRow {
	t := v.t
	live := 0
	for _, row := range t.Rows {
		if v.Live(row) {
			live++
		}
	}
	const mostAdded = 2
	a := arranger{View: v, layout: layout, rows: make([]outputRow, 0, live+mostAdded), previous: -1}
	a.placeLiveRows()
	if layout.System != "" && t.system == nil {
		prompt := &a.rows[t.lastPromptRow()]
		prompt.insert(len(prompt.blocks), added(layout.System))
	}
	if layout.First != "" {
		a.placeFirst(added(layout.First))
	}
	if layout.Last != "" {
		a.placeLast(added(layout.Last))
	}
	a.placeSystemRows()
	if a.trigger != nil {
		a.rows = append(a.rows, a.outputOf(a.trigger))
	}
	return a.rows
}

func (a *arranger) placeLiveRows() {
	firstTurn := a.t.firstTurn()
	// A transcript that nothing changes is written as it came, even if its system rows are misplaced.
	changes := a.firstEdit < len(a.t.Blocks) || a.layout != Layout{}
	for _, row := range a.t.Rows {
		if row.Index == firstTurn && a.layout.Lead != nil {
			a.place(a.layout.Lead)
		}
		switch {
		case !a.Live(row), row == a.layout.Lead:
		case row.isTrigger && changes && !slices.ContainsFunc(a.t.Rows[row.Index+1:], a.Live):
			a.trigger = row
		case changes && a.t.syntax.placesSystemRows && row.Role == RoleSystem && row.Index >= firstTurn &&
			!a.staysAfterServerResult(row):
			a.systemRows = append(a.systemRows, row)
		default:
			a.place(row)
		}
	}
	a.insertCarried()
}

// place appends a row. If an edit has put it next to a row of its own role, that row merges into it.
func (a *arranger) place(row *Row) {
	last := len(a.rows) - 1
	newNeighbours := row.Index != a.previous+1 || row == a.layout.Seam
	if last >= 0 && newNeighbours && a.mustMerge(a.rows[last], row) {
		blocks := a.rows[last].blocks
		leading := a.rows[last].leading()
		a.carried = slices.Insert(a.carried, 0, movable(blocks[:leading])...)
		a.carried = append(a.carried, movable(blocks[leading:])...)
		a.rows = a.rows[:last]
	} else {
		a.insertCarried()
	}
	a.rows = append(a.rows, a.outputOf(row))
	a.previous = row.Index
}

func (a *arranger) insertCarried() {
	if len(a.carried) == 0 {
		return
	}
	last := &a.rows[len(a.rows)-1]
	last.insert(last.leading(), a.carried...)
	a.carried = a.carried[:0]
}

// PromptRows counts the opening rows that hold the system prompt.
func (t *Transcript) PromptRows() int {
	n := 0
	for n < len(t.Rows) && t.Rows[n].Role == RoleSystem {
		n++
	}
	return n
}

// firstTurn is the index of the first row where a user turn may stand: after the
// system prompt, and after a compaction that hides all that precedes it.
func (t *Transcript) firstTurn() int {
	front := max(t.PromptRows(), t.Start)
	if front < len(t.Rows) && t.Rows[front].Role == RoleAssistant && !t.syntax.itemized &&
		t.Rows[front].Blocks[0].Kind == Anchor {
		front++
	}
	return front
}

// mustMerge reports whether two rows may not stand side by side, because providers want roles to alternate.
func (a *arranger) mustMerge(first outputRow, second *Row) bool {
	if first.role != second.Role {
		return false
	}
	hasAnchor := first.original.countOf(Anchor) > 0
	return first.role == RoleUser || first.role == RoleAssistant && !a.t.syntax.itemized && !hasAnchor
}

// placeFirst puts text at the start of the first user row.
func (a *arranger) placeFirst(text outputBlock) {
	t := a.t
	first := t.firstTurn()
	at := min(first, len(a.rows)) // no row before the first turn is ever removed
	otherRoleOpens := at < len(a.rows) && a.rows[at].role != RoleUser
	if otherRoleOpens && t.Start == 0 && first == t.PromptRows() && a.Live(t.Rows[first]) {
		// The assistant opens this conversation, so the first user row comes later.
		isUserTurn := func(out outputRow) bool { return out.role == RoleUser && !out.original.Answers() }
		if later := slices.IndexFunc(a.rows, isUserTurn); later >= 0 {
			at = later
		}
	}
	if at == len(a.rows) || a.rows[at].role != RoleUser {
		a.insertUserRow(at, text)
		return
	}
	row := &a.rows[at]
	row.insert(row.leading(), text)
}

// placeLast puts text at the end, or before an unfinished round: nothing may come between a call and its result.
func (a *arranger) placeLast(text outputBlock) {
	at := len(a.rows)
	if a.t.Unfinished() {
		from := a.t.Rounds[a.t.LastRound()].From
		for at > 0 && a.rows[at-1].original != nil && a.rows[at-1].original.Index >= from {
			at--
		}
	}
	if at == 0 || a.rows[at-1].role != RoleUser {
		a.insertUserRow(at, text)
		return
	}
	row := &a.rows[at-1]
	row.insert(len(row.blocks), text)
}

func (a *arranger) insertUserRow(at int, text outputBlock) {
	a.rows = slices.Insert(a.rows, at, outputRow{role: RoleUser, blocks: []outputBlock{text}, isChanged: true})
}

// added returns a block for text that the input did not have.
func added(text string) outputBlock {
	return outputBlock{&Block{Kind: Text}, replacedBy(text, 0)}
}

// movable leaves out what cannot move to another row: reasoning, and text that says nothing.
func movable(blocks []outputBlock) []outputBlock {
	isFixed := func(b outputBlock) bool { return b.Kind == Reasoning || b.isBlankNow() }
	return slices.DeleteFunc(slices.Clone(blocks), isFixed)
}

func (v *View) outputOf(row *Row) outputRow {
	isEdited := func(b *Block) bool { return v.states[b.Index].edit != untouched }
	isChanged := slices.ContainsFunc(row.Blocks, isEdited)
	return outputRow{original: row, role: row.Role, blocks: v.remaining(row), isChanged: isChanged}
}

// leading counts the leading blocks that providers want first in a row.
func (out *outputRow) leading() int {
	blocks := out.blocks
	n := 0
	for n < len(blocks) && (blocks[n].Kind == Reasoning || blocks[n].Kind == Result || blocks[n].Kind == Anchor) {
		n++
	}
	return n
}

func (out *outputRow) insert(at int, blocks ...outputBlock) {
	out.blocks = slices.Concat(out.blocks[:at], blocks, out.blocks[at:])
	out.isChanged = true
}

// WithUserText returns the request with more text from the user at its end, so that a provider's cache still holds all
// that precedes it. Where a cache ends at marks the text may join the last row, and elsewhere it needs its own.
func (t *Transcript) WithUserText(text string) []byte {
	edits := t.Edit()
	if t.syntax.MaxCacheMarks > 0 {
		return edits.Encode(Layout{Last: text})
	}
	row := encoder{&edits.View, t.syntax, new([]byte)}.encodeRow(outputRow{blocks: []outputBlock{added(text)}})
	return t.Rewrite(append(RawRows(t.Rows), row), nil)
}
