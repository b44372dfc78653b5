package draft

import (
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// minLists is the least room in which the lists can say anything.
const minLists = 60

// listRoom is the room held for the handoff's lists. They are written last, into just that room.
type listRoom struct {
	reserved int
	// forReceipts is the part that the receipts of removed actions need.
	forReceipts int
}

func (r *listRoom) reserve(tokens, most int) { r.reserved = max(0, min(r.reserved+tokens, most)) }

func (r *listRoom) isUseful() bool { return r.reserved >= minLists }

// carryOver holds room for the lists of an earlier handoff.
func (r *listRoom) carryOver(earlier notes.Lists, most int) {
	if text := earlier.String(); text != "" {
		r.reserve(tokens.Estimate(text)+minLists, most)
	}
	for _, entry := range earlier.Entries {
		if entry.Section == notes.Actions {
			entry.Names = nil
			r.forReceipts += record.EntryTokens(entry)
		}
	}
}

func (d *Draft) reserve(tokens int) { d.state.room.reserve(tokens, d.maxLists) }

// roomForNames guesses what a block's names add to the lists. It skips the search once the lists can grow no more.
func (d *Draft) roomForNames(b *transcript.Block) int {
	if d.state.room.reserved >= d.maxLists {
		return 0
	}
	return record.RoomForNames(b)
}

// ShrinkLists gives up so many tokens of the lists' room, but never the part that receipts need.
func (d *Draft) ShrinkLists(tokens int) {
	room := d.state.room
	d.reserve(-min(tokens, max(0, room.reserved-room.forReceipts-minLists)))
}

// Finish writes the reports and the lists. The lists may also use what the edits
// left free below the target. No edit may follow.
func (d *Draft) Finish(target int) {
	d.fitReports()
	if d.state.room.isUseful() {
		d.reserve(max(0, target-d.Size()))
		rest := notes.Handoff{Summary: d.state.summary, Quotes: d.quotes()}
		shown := strings.Join(rest.Sections(), "\n")
		d.state.lists = record.Lists(d.session, d.archive, shown, d.state.room.reserved)
	}
	d.state.room.reserved = 0
	d.state.changes.others++
	d.dropInvalidThinking()
}
