package pipeline

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
)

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
