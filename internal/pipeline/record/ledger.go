package record

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
)

// ledger collects the candidate entries, oldest first, with one for each file or call.
type ledger struct {
	candidates []candidate
	ids        map[string]entryID
	// strays is the entry for the names of calls that have too little to say for a line of their own.
	strays entryID
}

// entryID numbers a ledger's entries from 1.
type entryID int32

const noEntry entryID = 0

// candidate is an entry that competes for room.
type candidate struct {
	notes.Entry
	worth float32
	// calls is how many removed calls the entry stands for. If it is not chosen, they count as not listed.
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

func newLedger(capacity int) *ledger {
	return &ledger{candidates: make([]candidate, 0, capacity), ids: make(map[string]entryID, capacity)}
}

func (l *ledger) get(id entryID) *candidate { return &l.candidates[id-1] }

// add enters something other than a call, such as a file. It replaces an older entry with the same subject.
func (l *ledger) add(entry notes.Entry, worth float32, size int) entryID {
	return l.addAs(entry.Subject, entry, worth, 0, size)
}

// addAs enters so many calls of the given size. The entry replaces an older one with the same key.
func (l *ledger) addAs(key string, entry notes.Entry, worth float32, calls, size int) entryID {
	if entry.Section.MayHaveActed() || entry.Section == notes.NotRun {
		key += entry.Outcome // each receipt is its own, and what did not run replaces no verdict
	}
	if l.ids[key] == noEntry {
		l.candidates = append(l.candidates, candidate{Entry: entry})
		l.ids[key] = entryID(len(l.candidates))
	}
	merged := l.get(l.ids[key])
	if merged.Section == notes.Changed && (entry.Section != notes.Changed || merged.Outcome == "") {
		entry.Section = notes.Changed
		entry.Outcome = merged.Outcome
	}
	if entry.Section == notes.Reports && merged.Section == notes.Reports {
		entry.Subject = merged.Subject // the first call says what the agent was asked
	}
	merged.Entry = entry
	merged.worth = max(merged.worth, worth)
	merged.calls += calls
	merged.cite(entry.Recall, size)
	return l.ids[key]
}

// keepNewest gives up all but the last entries of a section.
func (l *ledger) keepNewest(section notes.Section, most int) {
	for i := range slices.Backward(l.candidates) {
		entry := &l.candidates[i]
		if entry.Section != section {
			continue
		}
		if most <= 0 {
			entry.worth = 0
		}
		most--
	}
}

// cite adds archive references, and keeps those of the largest calls.
func (c *candidate) cite(recall string, size int) {
	const most = 3
	for ref := range strings.SplitSeq(recall, ", ") {
		if ref != "" && !slices.ContainsFunc(c.sources, func(s source) bool { return s.recall == ref }) {
			c.sources = append(c.sources, source{ref, size})
		}
	}
	slices.SortStableFunc(c.sources, func(a, b source) int { return b.size - a.size })
	c.sources = c.sources[:min(len(c.sources), most)]
	c.Recall = ""
	for _, s := range c.sources {
		c.Recall = notes.JoinNotes(c.Recall, s.recall)
	}
}
