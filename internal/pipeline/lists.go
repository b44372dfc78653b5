package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

const (
	// minLists is the least room in which the lists can say anything.
	minLists = 60
	// namesPerRemoved gives the lists at most one token for so many removed.
	namesPerRemoved = 8
	// namesPerEntry keeps a line readable.
	namesPerEntry = 60
)

// reserve sets room aside for the lists. They are written last, into just that room.
func (j *job) reserve(tokens int) {
	had := j.hasLists()
	j.reserved = max(0, min(j.reserved+tokens, j.share(listsShare)))
	if had != j.hasLists() {
		j.notesMeasured, j.notesTokens = false, 0
	}
}

// roomForNames guesses from a block's two ends what listing its names could take.
func roomForNames(b *transcript.Block) int {
	const end, tokensPerName = 400, 6
	text, found := b.Escaped(), 0
	head := text[:min(len(text), end)]
	tail := text[max(len(head), len(text)-end):]
	for _, sample := range [][]byte{head, tail} {
		for range namesInText(sample) {
			found++
		}
	}
	return min(b.Tokens()/namesPerRemoved, found*tokensPerName*len(text)/max(1, len(head)+len(tail)))
}

func (j *job) hasLists() bool { return j.reserved >= minLists }

func (j *job) entryTokens(entry notes.Entry) int {
	j.scratch = entry.Append(j.scratch[:0])
	return tokens.Estimate(j.scratch) + 1
}

// listing is an entry that competes for room.
type listing struct {
	notes.Entry
	worth float32
	// calls counts those that have left the transcript with no other trace.
	calls  int
	chosen bool
	// tokens is its size without names, once that was needed.
	tokens int
	// sources refer to the largest of the calls that were merged into it, which most of its names come from.
	sources []source
}

type source struct {
	recall string
	size   int
}

func (l *listing) cite(recall string, size int) {
	const most = 3
	if recall == "" && l.sources == nil {
		return
	}
	for ref := range strings.SplitSeq(recall, ", ") {
		if ref != "" && !slices.ContainsFunc(l.sources, func(s source) bool { return s.recall == ref }) {
			l.sources = append(l.sources, source{ref, size})
		}
	}
	slices.SortStableFunc(l.sources, func(a, b source) int { return b.size - a.size })
	l.sources, l.Recall = l.sources[:min(len(l.sources), most)], ""
	for _, s := range l.sources {
		l.Recall = joinNotes(l.Recall, s.recall)
	}
}

// ledger collects the entries, oldest first, with one for each file.
type ledger struct {
	listings []listing
	places   map[string]int32
}

// add enters a call of the given size, and returns its entry's place.
func (l *ledger) add(entry notes.Entry, worth float32, calls, size int) int32 {
	key := entry.Subject
	if entry.Section == notes.Actions {
		key += entry.Outcome // each receipt is its own
	}
	at, known := l.places[key]
	if !known {
		at = int32(len(l.listings))
		l.places[key], l.listings = at, append(l.listings, listing{Entry: entry})
	}
	merged := &l.listings[at]
	if merged.Section == notes.Changed {
		entry.Section = notes.Changed
	}
	merged.Entry, merged.worth, merged.calls = entry, max(merged.worth, worth), merged.calls+calls
	merged.cite(entry.Recall, size)
	return at
}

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

// chooseLists fills the reserved room with the entries and names that are worth the most for their size.
func (j *job) chooseLists(l *ledger) notes.Lists {
	type choice struct {
		entry, name int32 // name is -1 for the entry alone
		worth       float32
	}
	choices := make([]choice, 0, len(l.listings)+len(j.index.names)/2)
	for at, entry := range l.listings {
		if entry.worth > 0 {
			choices = append(choices, choice{int32(at), -1, entry.worth})
		}
	}
	for at, n := range j.index.names {
		if !n.visible && n.entry >= 0 {
			const typicalName = 24
			choices = append(choices, choice{n.entry, int32(at), n.worth * 2 * typicalName / float32(typicalName+len(n.text))})
		}
	}
	slices.SortFunc(choices, func(a, b choice) int {
		if a.worth != b.worth {
			return cmp.Compare(b.worth, a.worth)
		}
		return int(cmp.Or(b.entry-a.entry, a.name-b.name))
	})

	const headings, label, comma = 50, 4, 1
	room := j.reserved - headings
	for _, c := range choices {
		entry, cost := &l.listings[c.entry], 0
		if room < 4 {
			break
		}
		if !entry.chosen {
			if entry.tokens == 0 {
				entry.tokens = j.entryTokens(entry.Entry)
			}
			cost = entry.tokens
		}
		if c.name < 0 && cost <= room {
			room, entry.chosen = room-cost, true
		}
		if len(entry.Names) == 0 {
			cost += label
		}
		if c.name < 0 || len(entry.Names) == namesPerEntry || cost >= room {
			continue
		}
		text := j.index.names[c.name].text
		if cost += tokens.Estimate(text) + comma; cost > room {
			continue
		}
		if name := string(text); !strings.Contains(entry.Subject, name) && !strings.Contains(entry.Outcome, name) {
			room, entry.chosen, entry.Names = room-cost, true, append(entry.Names, name)
		}
	}
	return j.fitLists(l)
}

// fitLists gathers the chosen entries, and drops the least worthy should the whole exceed the sum of its parts.
func (j *job) fitLists(l *ledger) notes.Lists {
	for {
		lists := notes.Lists{Unlisted: j.previous.Lists.Unlisted, LostActions: j.previous.Lists.LostActions}
		var weakest *listing
		for i := range l.listings {
			entry := &l.listings[i]
			if !entry.chosen {
				lists.Unlisted += entry.calls
				lists.LostActions = lists.LostActions || entry.Section == notes.Actions && entry.calls > 0
				continue
			}
			if lists.Entries = append(lists.Entries, entry.Entry); weakest == nil || entry.worth < weakest.worth {
				weakest = entry
			}
		}
		const separator = 2
		if weakest == nil || tokens.Estimate(lists.String())+separator <= j.reserved {
			return lists
		}
		weakest.chosen = false
	}
}
