package record

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
)

// Size is the room that the log needs to leave nothing out, in tokens.
type Size struct {
	All int
	// Actions is the part of that for the calls that are known to have acted.
	Actions int
	// Reads is the part for the calls that only read.
	Reads int
}

// SizeOf measures the entries and files of an earlier log.
func SizeOf(log notes.Log) (size Size) {
	log.Numbering = nil
	size.All = tokens.Estimate(log.String())
	for _, entry := range log.Entries {
		size.count(entry.Rank, lineTokens(entry.Line))
	}
	return size
}

// Add makes room for an event.
func (s *Size) Add(event Event) {
	cost := lineTokens(notes.NewEntry(event.number, event.number, event.text, event.rank).Line)
	s.All += cost
	s.count(event.rank, cost)
	for _, file := range event.wrote {
		s.All += lineTokens(file)
	}
}

func (s *Size) count(rank notes.Rank, cost int) {
	switch rank {
	case notes.Action:
		s.Actions += cost
	case notes.OnlyRead:
		s.Reads += cost
	}
}

func lineTokens(line string) int { return tokens.Estimate(line) + 1 }

// Log adds events to the session's earlier log, whose lines stay as they are, and fits it into so many tokens.
func Log(s *analysis.Session, events []Event, numbering notes.Numbering, room int) notes.Log {
	log := s.Previous.Log
	log.Numbering = numbering
	log.Entries = slices.Clone(log.Entries)
	for i, entry := range log.Entries {
		// Format version 1 did not mask its lists. A numbered line was masked in parts, and as
		// a whole it could lose its outcome to a call that ends in password=".
		if !strings.HasPrefix(entry.Line, "#") {
			log.Entries[i].Line = secrets.Mask(entry.Line)
		}
	}
	// A round that an earlier compaction spared may be older than entries that it wrote.
	log.Entries = append(log.Entries, entriesOf(events)...)
	slices.SortStableFunc(log.Entries, notes.Entry.Compare)
	addFiles(s, &log, events, room/3)

	// A sum of lines is not quite the estimate of the whole, so it may take a second pass.
	for excess := tokens.Estimate(log.String()) - room; excess > 0; excess = tokens.Estimate(log.String()) - room {
		if len(log.Entries) == 0 {
			log.Files = nil
			break
		}
		leaveOut(&log, excess)
	}
	return log
}

// addFiles lists each file that was written once, and the newest if there is no room for all.
func addFiles(s *analysis.Session, log *notes.Log, events []Event, room int) {
	const longestPath = 320
	all := slices.Clone(log.Files)
	// Calls that stay among those that have left count too, or the list would only seem complete.
	for _, call := range s.Calls {
		isEarlier := len(events) > 0 && call.Number <= events[len(events)-1].number
		if isEarlier && len(call.Written) > 0 && call.Wrote(s.Outcome(call)) {
			all = append(all, call.Written...)
		}
	}
	log.Files = nil
	listed := map[string]bool{}
	for _, file := range slices.Backward(all) {
		if listed[s.File(file)] {
			continue
		}
		listed[s.File(file)] = true
		file = toolcall.Excerpt(file, longestPath)
		if room -= lineTokens(file); room < 0 {
			log.HasMoreFiles = true
			break
		}
		log.Files = append(log.Files, file)
	}
	slices.Reverse(log.Files)
}

// leaveOut drops entries of so many tokens: the lowest rank first, and of each rank the oldest. Two runs
// of one command have the same rank, so a failure never stays while the run that came after it goes.
func leaveOut(log *notes.Log, excess int) {
	// The lists of format versions 1 and 2 do not say whether a failure only read, so its later runs take its rank.
	listed := map[string]notes.Rank{}
	for _, entry := range log.Entries {
		if entry.First == 0 {
			listed[callOf(entry)] = entry.Rank
		}
	}
	for rank := notes.OnlyRead; rank <= notes.Action; rank++ {
		log.Entries = slices.DeleteFunc(log.Entries, func(entry notes.Entry) bool {
			if excess <= 0 || max(entry.Rank, listed[callOf(entry)]) != rank {
				return false
			}
			excess -= lineTokens(entry.Line)
			log.Unlisted.Add(entry)
			return true
		})
	}
}

// callOf returns the part of an entry that says which tool ran on what.
func callOf(entry notes.Entry) string {
	_, text, _ := strings.Cut(entry.Line, " ")
	call, _, _ := strings.Cut(text, notes.Arrow)
	return call
}
