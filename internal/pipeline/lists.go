package pipeline

import (
	"cmp"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// sectionWorth ranks an entry against a name, whose worth is about 1 when it was just seen once.
var sectionWorth = [...]float32{notes.Changed: 200, notes.Read: 20, notes.Failed: 10, notes.Actions: 1e6, notes.Others: 2}

// recency falls by half over the first few groups, and slowly after that.
func (j *job) recency(group int) float32 {
	const halfLife = 16
	return halfLife / float32(halfLife+len(j.t.Groups)-1-group)
}

// writeLists chooses what the handoff says about the calls and the names that are gone.
func (j *job) writeLists() notes.Lists {
	if !j.hasLists() {
		return notes.Lists{}
	}
	j.reserve(max(0, j.target-j.size())) // the last cut may have freed more than was needed
	l, index := &ledger{places: make(map[string]int32, len(j.calls)), listings: make([]listing, 0, len(j.calls))}, j.mentions()
	j.carryOver(l)
	for i := range j.t.Groups {
		for _, b := range j.group(i) {
			j.record(l, b, j.recency(i))
		}
	}
	for text := range namesInText([]byte(j.summary + "\n" + strings.Join(j.quotes, "\n"))) {
		index.add(text).visible = true
	}
	return j.chooseLists(l)
}

// carryOver enters the earlier lists as older than anything in the transcript.
func (j *job) carryOver(l *ledger) {
	const typicalCall = 500
	earlier := j.previous.Lists.Entries
	for i, entry := range earlier {
		age := j.recency(0) * (1 + float32(i)/float32(len(earlier))) / 2
		names := entry.Names
		entry.Names = nil
		at := l.add(entry, sectionWorth[entry.Section]*age, 1, typicalCall)
		for _, text := range names {
			if n := j.index.add([]byte(text)); !strings.ContainsAny(text, " [") {
				n.worth, n.entry, n.weight = n.worth+2*age, at, age
			}
		}
	}
}

// record notes what is gone of a block, and which of its names are still there to see.
func (j *job) record(l *ledger, b *transcript.Block, recency float32) {
	it := j.items[b.Index]
	switch {
	case j.hidden(b), b.Kind == transcript.Media, it.skill != nil:
	case b.Intact():
		for text := range namesIn(b) {
			j.index.add(text).visible = true
		}
	case it.call != nil && it.call.Effect == agents.Plan:
	case it.call != nil:
		j.weigh(b, j.enter(l, it.call, b, recency), max(recency, j.fileRecency(it.call)))
	case b.Kind == transcript.Reasoning:
		j.weigh(b, l.add(notes.Entry{Section: notes.Others, Subject: "(your earlier reasoning)", Recall: j.recallRows(j.t.Rows[0], j.t.Rows[len(j.t.Rows)-1])}, 0, 0, 0), recency/2)
	case b.IsText(transcript.RoleAssistant), it.class == words:
		j.weigh(b, -1, recency)
	case it.class == output:
		j.weigh(b, l.add(notes.Entry{Section: notes.Others, Subject: "notice " + excerpt(j.text(b), 60), Recall: j.recallRows(b.Row, b.Row)}, 0, 0, b.OriginalTokens), recency)
	}
}

// fileRecency makes an old read or write count for more while the agent is still at that file.
func (j *job) fileRecency(c *call) float32 {
	if len(c.Paths) == 0 {
		return 0
	}
	n := j.index.find([]byte(c.Paths[0]))
	if n == nil {
		return 0
	}
	return j.recency(j.groupOf(j.t.Blocks[n.lastUse].Row)) / 2
}

// enter lists a call, under each file that it touched if it touched any. A call
// that is still in the transcript is listed only for the sake of its names.
func (j *job) enter(l *ledger, c *call, b *transcript.Block, recency float32) int32 {
	if c.entry > 0 {
		return c.entry - 1
	}
	entry, calls, size := j.entryFor(c), 0, c.block.OriginalTokens+cmp.Or(c.block.Pair, c.block).OriginalTokens
	if b.Kind == transcript.Call {
		calls = 1
	} else {
		recency, entry.Outcome = 0, ""
	}
	if len(c.Paths) > 1 && (entry.Section == notes.Changed || entry.Section == notes.Read) {
		for _, path := range c.Paths {
			entry.Subject = notes.Excerpt(path, maxName*2)
			l.add(entry, sectionWorth[entry.Section]*recency, 0, size)
		}
		// Its names could be from any of them, so they go under the call.
		entry.Section, entry.Subject, recency, calls = notes.Others, c.label(), 0, 0
	}
	worth := sectionWorth[entry.Section]
	if c.Effect == agents.Delegate || c.Effect == agents.Act {
		worth = max(worth, sectionWorth[notes.Changed]) // it cannot simply be read again
	}
	c.entry = l.add(entry, worth*recency, calls, size) + 1
	return c.entry - 1
}

func (j *job) entryFor(c *call) notes.Entry {
	entry := notes.Entry{Section: notes.Others, Recall: j.recallRows(c.block.Row, cmp.Or(c.block.Pair, c.block).Row)}
	switch outcome := j.outcomeOf(c); {
	case outcome.failed:
		entry.Section, entry.Outcome = notes.Failed, strings.TrimPrefix(j.ending(c), endedBadly+": ")
	case c.block.Pair == nil:
		entry.Outcome = outcome.text
	case c.Effect == agents.Write:
		entry.Section, entry.Subject = notes.Changed, notes.Excerpt(c.Paths[0], maxName*2)
	case c.Effect == agents.Read:
		entry.Section, entry.Subject = notes.Read, notes.Excerpt(c.Paths[0], maxName*2)
	case c.Effect == agents.Act:
		entry.Section, entry.Outcome = notes.Actions, outcome.text
	case c.Effect == agents.Delegate:
		entry.Outcome = outcome.text
	}
	if entry.Subject == "" {
		entry.Subject = c.label()
	}
	return entry
}

// weigh adds a removed block to the worth of its names. What the agent wrote
// itself, and what a file defines, it is likelier to write again than what it only saw.
func (j *job) weigh(b *transcript.Block, entry int32, recency float32) {
	const written, defined, seen = 4, 3, 1
	for text, before := range namesIn(b) {
		weight := seen * recency
		if b.Kind != transcript.Result {
			weight = written * recency
		} else if defines(before) {
			weight = defined * recency
		}
		n := j.index.add(text)
		if n.seenIn == int32(b.Index)+1 {
			n.worth += weight / 8
		} else {
			n.worth, n.seenIn = n.worth+weight, int32(b.Index)+1
		}
		if b.Kind == transcript.Reasoning {
			weight = 0 // a file or a call says more about a name
		}
		if entry >= 0 && weight >= n.weight {
			n.entry, n.weight = entry, weight
		}
	}
}
