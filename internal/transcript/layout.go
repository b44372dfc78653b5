package transcript

import (
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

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

// line is one row of the output.
type line struct {
	host *Row // nil for a row that the layout created
	role Role
	// blocks is nil while the line is its host, unchanged.
	blocks []*Block
}

// HasSystem reports whether there is a system prompt to add to.
func (t *Transcript) HasSystem() bool {
	return t.system != nil || t.Rows[0].Role == RoleSystem
}

// arrange decides the output's rows: the survivors, and the layout's texts.
func (t *Transcript) arrange(layout Layout) []line {
	front := t.front()
	lines := t.survivors(layout, front)
	if layout.System != "" && t.system == nil {
		prompt := &lines[t.prompt()-1]
		prompt.insert(len(prompt.content()), added(layout.System))
	}
	if layout.First != "" {
		lines = t.placeFirst(lines, front, added(layout.First))
	}
	if layout.Last != "" {
		lines = t.placeLast(lines, added(layout.Last))
	}
	return lines
}

// survivors returns the live rows, joined where they would otherwise meet.
func (t *Transcript) survivors(layout Layout, front int) []line {
	lines, previous := make([]line, 0, len(t.Rows)+2), -1
	// carried joins the last line only when that is sure to stay, since a whole session's words can pile up in it.
	var carried []*Block
	settle := func() {
		if len(carried) > 0 {
			last := &lines[len(lines)-1]
			last.insert(last.pinned(), carried...)
			carried = carried[:0]
		}
	}
	place := func(row *Row) {
		next := lineOf(row)
		if last := len(
			lines,
		) - 1; last >= 0 && (row.Index != previous+1 || row == layout.Seam) &&
			t.mustJoin(lines[last], next) {
			blocks, pinned := lines[last].content(), lines[last].pinned()
			carried = append(slices.Insert(carried, 0, movable(blocks[:pinned])...), movable(blocks[pinned:])...)
			lines = lines[:last]
		} else {
			settle()
		}
		lines, previous = append(lines, next), row.Index
	}
	for _, row := range t.Rows {
		if row.Index == front && layout.Lead != nil {
			place(layout.Lead)
		}
		if row.Live() && row != layout.Lead {
			place(row)
		}
	}
	settle()
	return lines
}

// prompt counts the rows of the system prompt.
func (t *Transcript) prompt() int {
	n := 0
	for n < len(t.Rows) && t.Rows[n].Role == RoleSystem {
		n++
	}
	return n
}

// front is the index of the first row where a user turn may stand: after the
// system prompt, and after a compaction that hides all that precedes it.
func (t *Transcript) front() int {
	front := max(t.prompt(), t.Start)
	if front < len(t.Rows) && t.Rows[front].Role == RoleAssistant && !t.syntax.itemized &&
		t.Rows[front].Blocks[0].Kind == Anchor {
		front++
	}
	return front
}

func (t *Transcript) mustJoin(first, second line) bool {
	hasAnchor := slices.ContainsFunc(first.host.Blocks, func(b *Block) bool { return b.Kind == Anchor })
	return first.role == second.role &&
		(first.role == RoleUser || first.role == RoleAssistant && !t.syntax.itemized && !hasAnchor)
}

func (t *Transcript) placeFirst(lines []line, front int, text *Block) []line {
	at := min(front, len(lines)) // no row before the front is ever removed
	if at < len(lines) && lines[at].role != RoleUser && t.Start == 0 && front == t.prompt() && t.Rows[front].Live() {
		// The assistant opens this conversation, so the first user row comes later.
		if later := slices.IndexFunc(
			lines,
			func(l line) bool { return l.role == RoleUser && !l.host.Answers() },
		); later >= 0 {
			at = later
		}
	}
	if at == len(lines) || lines[at].role != RoleUser {
		return slices.Insert(lines, at, line{role: RoleUser, blocks: []*Block{text}})
	}
	lines[at].insert(lines[at].pinned(), text)
	return lines
}

func (t *Transcript) placeLast(lines []line, text *Block) []line {
	at := len(lines)
	if t.Unfinished() {
		from := t.Rounds[len(t.Rounds)-1].From
		for at > 0 && lines[at-1].host != nil && lines[at-1].host.Index >= from {
			at--
		}
	}
	if at == 0 || lines[at-1].role != RoleUser {
		return slices.Insert(lines, at, line{role: RoleUser, blocks: []*Block{text}})
	}
	lines[at-1].insert(len(lines[at-1].content()), text)
	return lines
}

func added(text string) *Block {
	return &Block{Kind: Text, blockState: blockState{text: rawjson.Quote(text), edit: replaced}}
}

// movable leaves out what cannot move to another row: reasoning, and text that says nothing.
func movable(blocks []*Block) []*Block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b *Block) bool { return b.Kind == Reasoning || b.isBlankNow() })
}

func (b *Block) isBlankNow() bool { return b.Kind == Text && b.text.IsBlank() }

func lineOf(row *Row) line {
	l := line{host: row, role: row.Role}
	if slices.ContainsFunc(row.Blocks, func(b *Block) bool { return b.edit != untouched }) {
		l.blocks = slices.DeleteFunc(slices.Clone(row.Blocks), (*Block).Removed)
	}
	return l
}

func (l *line) content() []*Block {
	if l.blocks == nil {
		return l.host.Blocks
	}
	return l.blocks
}

// pinned counts the leading blocks that providers want first in a row.
func (l *line) pinned() int {
	blocks, n := l.content(), 0
	for n < len(blocks) && (blocks[n].Kind == Reasoning || blocks[n].Kind == Result || blocks[n].Kind == Anchor) {
		n++
	}
	return n
}

func (l *line) insert(at int, blocks ...*Block) {
	if len(blocks) > 0 {
		l.blocks = slices.Concat(l.content()[:at], blocks, l.content()[at:])
	}
}
