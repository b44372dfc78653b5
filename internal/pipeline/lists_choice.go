package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
)

// choice is a name with its entry, or an entry alone, that the lists could take.
type choice struct {
	entry, name int32 // name is -1 for the entry alone
	worth       float32
}

// choices ranks the entries and the names that are gone by what they are worth for their size.
func (j *job) choices(l *ledger) []choice {
	choices := make([]choice, 0, len(l.listings)+len(j.index.names))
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
	return choices
}

// chooseLists fills the reserved room with the best choices that fit.
func (j *job) chooseLists(l *ledger) notes.Lists {
	const headings, leastRoom = 50, 4
	room := j.reserved - headings
	for _, c := range j.choices(l) {
		if room < leastRoom {
			break
		}
		entry, cost := &l.listings[c.entry], 0
		if !entry.chosen {
			if entry.tokens == 0 {
				entry.tokens = j.entryTokens(entry.Entry)
			}
			cost = entry.tokens
		}
		taken := cost <= room
		if taken && c.name >= 0 {
			var more int
			more, taken = entry.addName(j.index.names[c.name].text, room-cost)
			cost += more
		}
		if taken {
			room, entry.chosen = room-cost, true
		}
	}
	return j.fitLists(l)
}

// addName lists a name, unless it does not fit or the line shows it already.
func (l *listing) addName(text []byte, room int) (cost int, added bool) {
	const label, comma, mostForOneLine = 4, 1, 60
	if len(l.Names) == mostForOneLine {
		return 0, false
	}
	if cost = tokens.Estimate(text) + comma; len(l.Names) == 0 {
		cost += label
	}
	if cost > room {
		return 0, false
	}
	name := string(text)
	if strings.Contains(l.Subject, name) || strings.Contains(l.Outcome, name) {
		return 0, false
	}
	l.Names = append(l.Names, name)
	return cost, true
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
