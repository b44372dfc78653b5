package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/scratch"
	"github.com/compactd/compactd/internal/tokens"
)

// choice is a name with its entry, or an entry alone, that the lists could take.
type choice struct {
	entry entryID
	// name is an index into the names, or -1 for the entry alone.
	name  int32
	worth float32
}

// leastNameWorth keeps out, even when there is room, a name that was only seen once, and long ago.
const leastNameWorth = 0.3

// rank orders the entries and the names that are gone by what they are worth for their size.
func rank(l *ledger, names []identifiers.Entry[name]) []choice {
	choices := make([]choice, 0, len(l.candidates)+len(names))
	for i, entry := range l.candidates {
		if entry.worth > 0 {
			choices = append(choices, choice{entryID(i + 1), -1, entry.worth})
		}
	}
	for i, n := range names {
		if !n.Value.visible && n.Value.entry != noEntry {
			const typicalLength = 24
			worth := n.Value.worth * 2 * typicalLength / float32(typicalLength+len(n.Text))
			if worth >= leastNameWorth {
				choices = append(choices, choice{n.Value.entry, int32(i), worth})
			}
		}
	}
	slices.SortFunc(choices, func(a, b choice) int {
		if a.worth != b.worth {
			return cmp.Compare(b.worth, a.worth)
		}
		return cmp.Or(int(b.entry-a.entry), int(a.name-b.name))
	})
	return choices
}

// choose fills the room with the best choices that fit.
func choose(l *ledger, names []identifiers.Entry[name], p *paths, previous notes.Lists, room int) notes.Lists {
	const headingTokens, leastUseful = 50, 4
	const leastForNames = 12 // below this nearly every name would be measured in vain
	left := room - headingTokens
	if p.folder != "" {
		left -= tokens.Estimate(p.folder)
	}
	for i := range l.candidates {
		if entry := &l.candidates[i]; entry.Section == notes.Changed || entry.Section == notes.Read {
			entry.Subject = p.shorten(entry.Subject)
		}
	}
	runs := numberedRuns{}
	for _, c := range rank(l, names) {
		if left < leastUseful || c.name >= 0 && left < leastForNames {
			break
		}
		entry := l.get(c.entry)
		cost := entry.costToList()
		fits := cost <= left
		if fits && c.name >= 0 {
			n := names[c.name]
			isJunk := agents.IsWrapperWord(n.Text) || identifiers.IsCommonKnowledge(n.Text)
			if isJunk || !n.Value.written && !runs.admit(n.Text) {
				continue
			}
			var nameCost int
			nameCost, fits = entry.addName(n, p.shorten(n.Text), left-cost)
			cost += nameCost
		}
		if fits {
			left -= cost
			entry.chosen = true
		}
	}
	poolStrays(l)
	return gather(l, p.folder, previous, room)
}

// mostForOneLine bounds the names of an entry, since a long row of them hides the few that matter.
const mostForOneLine = 40

// poolStrays moves to one shared line the names of the entries that have no outcome and hardly any names.
func poolStrays(l *ledger) {
	const fewest = 3
	pool := l.get(l.strays)
	for i := range slices.Backward(l.candidates) {
		entry := &l.candidates[i]
		if entry == pool || !entry.chosen || !saysNothing(entry.Entry) || len(entry.Names) >= fewest {
			continue
		}
		entry.chosen = false
		pool.Names = append(pool.Names, entry.Names...)
	}
	pool.Names = pool.Names[:min(len(pool.Names), mostForOneLine)]
	pool.chosen = len(pool.Names) >= fewest
}

// costToList is 0 for an entry that is already chosen.
func (c *candidate) costToList() int {
	if c.chosen {
		return 0
	}
	if c.tokens == 0 {
		c.tokens = EntryTokens(c.Entry)
	}
	return c.tokens
}

// addName lists a name, unless it does not fit, the line shows it already, or it is a secret.
func (c *candidate) addName(n identifiers.Entry[name], text string, room int) (cost int, added bool) {
	const labelTokens, commaTokens = 4, 1
	if len(c.Names) == mostForOneLine {
		return 0, false
	}
	cost = tokens.Estimate(text) + commaTokens
	if len(c.Names) == 0 {
		cost += labelTokens
	}
	if cost > room || strings.Contains(c.Subject, text) || strings.Contains(c.Outcome, text) {
		return 0, false
	}
	if n.Value.isSecret(n.Text) {
		return 0, false
	}
	c.Names = append(c.Names, text)
	return cost, true
}

// gather returns the chosen entries. The estimate of the whole can exceed the
// sum of its lines, so it drops the least valuable entry until they fit.
func gather(l *ledger, folder string, previous notes.Lists, room int) notes.Lists {
	var text []byte
	defer scratch.Lend(&text)()
	var entries []notes.Entry
	for {
		lists := notes.Lists{Entries: entries[:0], Unlisted: previous.Unlisted, LostActions: previous.LostActions}
		var weakest *candidate
		for i := range l.candidates {
			entry := &l.candidates[i]
			if !entry.chosen {
				lists.Unlisted += entry.calls
				lists.LostActions = lists.LostActions || entry.Section.MayHaveActed() && entry.calls > 0
				continue
			}
			lists.Entries = append(lists.Entries, entry.Entry)
			if isShortened(entry.Subject) || slices.ContainsFunc(entry.Names, isShortened) {
				lists.Folder = folder
			}
			if weakest == nil || entry.worth < weakest.worth {
				weakest = entry
			}
		}
		const separatorTokens = 2
		text = lists.Append(text[:0])
		if weakest == nil || tokens.Estimate(text)+separatorTokens <= room {
			return lists
		}
		weakest.chosen = false
		entries = lists.Entries
	}
}
