// Package record decides what the handoff says about the calls and the
// identifiers that have left the transcript.
package record

import (
	"strings"

	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// sectionWorth ranks an entry against a name, whose worth is about 1 when it was just seen once.
var sectionWorth = [...]float32{
	notes.Changed: 200, notes.Read: 20, notes.Commands: 6, notes.Failed: 40, notes.NotRun: 40,
	notes.Running: 1e5, notes.Actions: 1e6, notes.Receipts: 1e4, notes.Others: 2,
}

// Lists returns the most valuable entries and names that fit in room tokens.
// Shown is the rest of the handoff, whose names need no listing.
func Lists(s *analysis.Session, archive Archive, shown string, room int) notes.Lists {
	const tokensPerName = 50 // typical of coding sessions
	c := &collector{
		names:       identifiers.NewIndex[name](s.Tokens / tokensPerName),
		session:     s,
		state:       newState(s),
		started:     map[string]bool{},
		archive:     archive,
		ledger:      newLedger(len(s.Calls)),
		entryOfCall: make([]entryID, len(s.Calls)),
	}
	// Of two names with equal worth the one indexed first wins, and that should be the one mentioned last.
	for _, mention := range s.LastMentions().Entries {
		c.names.Add([]byte(mention.Text))
	}
	c.addPrevious()
	for round := range s.Rounds() {
		for _, b := range s.Round(round) {
			c.addBlock(b, c.recency(round))
		}
	}
	c.markVisible([]byte(shown))
	return choose(c.ledger, c.names.Entries, s.Previous.Lists, room)
}

// collector gathers the candidates for the lists.
type collector struct {
	session     *analysis.Session
	state       *state
	archive     Archive
	ledger      *ledger
	names       identifiers.Index[name]
	entryOfCall []entryID
	// started has the handles whose first call is listed.
	started map[string]bool
}

// recency falls by half over the first few rounds back, and slowly after that.
func (c *collector) recency(round int) float32 {
	const halfLife = 16
	return halfLife / float32(halfLife+c.session.Rounds()-1-round)
}

// addPrevious enters the earlier lists as older than anything in the transcript.
func (c *collector) addPrevious() {
	const typicalCallTokens = 500
	earlier := c.session.Previous.Lists.Entries
	for i, entry := range earlier {
		recency := c.recency(0) * (1 + float32(i)/float32(len(earlier))) / 2
		names := entry.Names
		entry.Names = nil
		entry, key := c.revised(entry)
		id := c.ledger.addAs(key, entry, worthOf(entry)*recency, 1, typicalCallTokens)
		for _, text := range names {
			n := c.names.Add([]byte(text))
			if !strings.ContainsAny(text, " [") {
				n.worth += 2 * recency
				n.entry = id
				n.weight = recency
			}
		}
	}
}

// addBlock notes what is gone of a block, or which names it still shows.
func (c *collector) addBlock(b *transcript.Block, recency float32) {
	s := c.session
	meaning := s.Of(b)
	switch {
	case s.Hidden(b), b.Kind == transcript.Media, meaning.Skill != nil:
	case b.Intact():
		c.markVisible(b.Escaped())
	case meaning.Call != nil && meaning.Call.Effect == toolcall.Plan:
	case meaning.Call != nil:
		id := c.addCall(meaning.Call, b, recency)
		c.addNames(b, id, max(recency, c.fileRecency(meaning.Call)))
	case b.Kind == transcript.Reasoning:
		rows := s.Transcript.Rows
		recall := c.archive.Rows(rows[0], rows[len(rows)-1])
		entry := notes.Entry{Section: notes.Others, Subject: "(your earlier reasoning)", Recall: recall}
		c.addNames(b, c.ledger.add(entry, 0, 0, 0), recency/2)
	case b.IsText(transcript.RoleAssistant), meaning.Class == analysis.UserWords:
		c.addNames(b, noEntry, recency)
	case meaning.Class == analysis.Output && !meaning.Outdated && !meaning.SharesSkills:
		subject := "notice " + toolcall.Excerpt(s.Text(b), 60)
		entry := notes.Entry{Section: notes.Others, Subject: subject, Recall: c.archive.Rows(b.Row, b.Row)}
		c.addNames(b, c.ledger.add(entry, 0, 0, b.OriginalTokens), recency)
	}
}

func (c *collector) markVisible(text []byte) {
	for found := range identifiers.In(text) {
		c.names.Add(found).visible = true
	}
}

// fileRecency makes an old read or write count for more while the agent is still working on that file.
func (c *collector) fileRecency(call *analysis.Call) float32 {
	if len(call.Paths) == 0 {
		return 0
	}
	s := c.session
	last := s.LastMentions().Find([]byte(call.Paths[0]))
	if last == nil {
		return 0
	}
	return c.recency(s.RoundOf(s.Transcript.Blocks[*last].Row)) / 2
}

// addNames adds a removed block to the worth of its names. An agent is likelier to
// need a name that it wrote itself, or that a file declares, than one that it only saw.
func (c *collector) addNames(b *transcript.Block, entry entryID, recency float32) {
	const written, declared, seen = 4, 3, 1
	for text, before := range identifiers.In(b.Escaped()) {
		weight := seen * recency
		if b.Kind != transcript.Result {
			weight = written * recency
		} else if identifiers.IsDeclaration(before) {
			weight = declared * recency
		}
		n := c.names.Add(text)
		n.noteMention(b, before)
		if n.countedIn == int32(b.Index)+1 {
			n.worth += weight / 8
		} else {
			n.worth += weight
			n.countedIn = int32(b.Index) + 1
		}
		if b.Kind == transcript.Reasoning {
			weight = 0 // a file or a call says more about a name
		}
		if entry != noEntry && weight >= n.weight {
			n.entry = entry
			n.weight = weight
		}
	}
}
