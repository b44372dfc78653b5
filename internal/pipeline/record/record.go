// Package record decides what the handoff says about the calls and the
// identifiers that have left the transcript.
package record

import (
	"bytes"
	"strings"

	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// sectionWorth ranks an entry against a name, whose worth is about 1 when it was just seen once.
var sectionWorth = [...]float32{
	notes.Changed: 200, notes.Read: 20, notes.Commands: 12, notes.Failed: 40, notes.NotRun: 40,
	notes.Running: 1e5, notes.Actions: 1e6, notes.Receipts: 1e4, notes.Others: 2,
	notes.Facts: 150, notes.Reports: 100, notes.Notes: 8,
}

// Lists returns the most valuable entries and names that fit in room tokens.
// Shown is the rest of the handoff, whose names need no listing.
func Lists(s *analysis.Session, archive Archive, shown string, room int) notes.Lists {
	names, takeBack := lendNames(s.Tokens)
	defer takeBack()
	c := &collector{
		names:       names,
		session:     s,
		state:       newState(s),
		asides:      newestAsides(s),
		paths:       newPaths(s),
		started:     map[string]bool{},
		archive:     archive,
		ledger:      newLedger(len(s.Calls)),
		entryOfCall: make([]entryID, len(s.Calls)),
	}
	// Of two names with equal worth the one indexed first wins, and that should be the one mentioned last.
	var buffer [identifiers.MaxLength]byte
	for _, mention := range s.LastMentions().Entries {
		c.names.Add(append(buffer[:0], mention.Text...))
	}
	c.addPrevious()
	for round := range s.Rounds() {
		for _, b := range s.Round(round) {
			c.addBlock(b, c.recency(round))
		}
	}
	for _, text := range append(c.visible, []byte(shown)) {
		for word := range identifiers.Words(text) {
			if n := c.names.Find(word); n != nil {
				n.visible = true
			}
		}
	}
	c.ledger.keepNewest(notes.Notes, mostNotes)
	strays := notes.Entry{Section: notes.Others, Subject: "(various messages)", Recall: c.recallOfAll()}
	c.ledger.strays = c.ledger.add(strays, 0, 0)
	return choose(c.ledger, c.names.Entries, c.paths, s.Previous.Lists, room)
}

// collector gathers the candidates for the lists.
type collector struct {
	session     *analysis.Session
	state       *state
	paths       *paths
	archive     Archive
	ledger      *ledger
	names       *identifiers.Index[name]
	entryOfCall []entryID
	// asides has what the agent found and said beside a call, for the newest such blocks.
	asides map[*transcript.Block]string
	// visible are the texts that stay in the transcript.
	visible [][]byte
	// started has the handles whose first call is listed.
	started map[string]bool
}

// recallOfAll refers to every message, for names that may be from any.
func (c *collector) recallOfAll() string {
	rows := c.session.Transcript.Rows
	if len(rows) == 0 {
		return ""
	}
	return c.archive.Rows(rows[0], rows[len(rows)-1])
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
		calls := 1
		if entry.Section == notes.Notes {
			calls = 0
		}
		id := c.ledger.addAs(key, entry, worthOf(entry)*recency, calls, typicalCallTokens)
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
		c.visible = append(c.visible, b.Escaped())
	case meaning.Call != nil && meaning.Call.Effect == toolcall.Plan:
	case meaning.Call != nil:
		id := c.addCall(meaning.Call, b, recency)
		c.addNames(b, id, max(recency, c.fileRecency(meaning.Call)))
	case b.Kind == transcript.Reasoning:
		entry := notes.Entry{Section: notes.Others, Subject: "(your earlier reasoning)", Recall: c.recallOfAll()}
		c.addNames(b, c.ledger.add(entry, 0, 0), recency/2)
	case b.IsText(transcript.RoleAssistant):
		c.addAside(b, recency)
		c.addNames(b, noEntry, recency)
	case meaning.Class == analysis.UserWords:
		c.addNames(b, noEntry, recency)
	case meaning.Class == analysis.Output && !meaning.Outdated && !meaning.SharesSkills:
		c.addNames(b, c.addNotice(b, recency), recency)
	}
}

// addNotice lists the report that a notice carries. Other notices matter only for their names.
func (c *collector) addNotice(b *transcript.Block, recency float32) entryID {
	entry := notes.Entry{Section: notes.Others, Subject: "(notices)", Recall: c.archive.Rows(b.Row, b.Row)}
	if toolcall.IsEndNotice(b.Escaped()) {
		if report := toolcall.Announced(c.session.Text(b)).Report(); report != "" {
			entry = notes.Entry{Section: notes.Reports, Subject: "notice", Outcome: report, Recall: entry.Recall}
			return c.ledger.addAs(report, entry, worthOf(entry)*recency, 0, b.OriginalTokens)
		}
	}
	if c.session.Of(b).IsTextResult {
		entry.Subject = "(results of earlier commands)"
	}
	return c.ledger.add(entry, 0, b.OriginalTokens)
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

// scanned returns the part of a block that is searched for names. The older
// a result is, the less of it: a name that is seen only deep in there would not be listed.
func scanned(b *transcript.Block, recency float32) []byte {
	const bytesWhenNew = 16 << 10
	text := b.Escaped()
	limit := int(bytesWhenNew * recency)
	if b.Kind != transcript.Result || len(text) <= limit {
		return text
	}
	return text[:bytes.LastIndexAny(text[:limit], " ,\"")+1] // not in the middle of a name
}

// addNames adds a removed block to the worth of its names. An agent is likelier to
// need a name that it wrote itself, or that a file declares, than one that it only saw.
func (c *collector) addNames(b *transcript.Block, entry entryID, recency float32) {
	const written, declared, seen = 4, 3, 1
	whole := b.Escaped()
	isProse := b.Kind == transcript.Text || b.Kind == transcript.Reasoning
	for text, before := range identifiers.Words(scanned(b, recency)) {
		after := whole[len(before)+len(text):]
		isTag := b.Kind == transcript.Text && bytes.HasPrefix(after, []byte(">"))
		isWords := isProse && (identifiers.IsSentenceBreak(text, after) || identifiers.IsWordPair(text))
		if isTag || isWords || identifiers.IsKey(before, after) {
			continue
		}
		n := c.names.Admit(text)
		if n == nil {
			continue
		}
		weight := seen * recency
		if b.Kind != transcript.Result {
			weight = written * recency
		} else if identifiers.IsDeclaration(before) {
			weight = declared * recency
		}
		n.written = n.written || b.Kind != transcript.Result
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
