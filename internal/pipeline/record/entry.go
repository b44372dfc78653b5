package record

import (
	"cmp"
	"strings"

	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

const maxPathBytes = 2 * identifiers.MaxLength

// What an entry says of a file that a command may or may not have changed.
const (
	unconfirmed = "not confirmed"
	perhaps     = "perhaps written, by a command that then failed or went on"
)

// repeated is the outcome of a run that a later one has made obsolete. Such runs are listed only for their names.
const repeated = "an earlier attempt, run again since"

// EntryFor returns the list entry of one call, without names.
func EntryFor(s *analysis.Session, c *analysis.Call, archive Archive) notes.Entry {
	return entryOf(c, s.Outcome(c), archive)
}

func entryOf(c *analysis.Call, outcome toolcall.Outcome, archive Archive) notes.Entry {
	last := cmp.Or(c.Block.Pair, c.Block)
	entry := notes.Entry{Section: sectionOf(c.Use, outcome), Recall: archive.Rows(c.Block.Row, last.Row)}
	switch {
	case entry.Section == notes.Changed, entry.Section == notes.Read:
		entry.Subject = pathSubject(c.Paths[0])
		return entry
	case entry.Section == notes.Facts:
		entry.Outcome = outcome.Fact()
	case entry.Section == notes.Reports:
		entry.Outcome = outcome.Report()
	case c.Effect == toolcall.Think, c.Effect == toolcall.Lookup && outcome.IsSilent():
	case entry.Section != notes.Others, outcome.Ending != toolcall.Succeeded:
		entry.Outcome = outcome.Cause()
	}
	entry.Subject = c.Label()
	return entry
}

// sectionOf returns the list under whose heading a call with that outcome can truthfully stand.
func sectionOf(use toolcall.Use, outcome toolcall.Outcome) notes.Section {
	succeeded := outcome.Ending == toolcall.Succeeded
	switch {
	case outcome.Ending == toolcall.Failed:
		return notes.Failed
	case outcome.Ending == toolcall.NotRun:
		return notes.NotRun
	case outcome.Ending == toolcall.Running:
		return notes.Running
	case use.Effect == toolcall.Act && succeeded:
		return notes.Actions
	case outcome.Report() != "":
		return notes.Reports
	case outcome.Fact() != "":
		return notes.Facts
	case use.NeedsReceipt():
		return notes.Receipts
	case use.Effect == toolcall.Run && (use.Program != "" || len(use.Changed) == 0) && use.Handles == nil:
		return notes.Commands
	case use.Effect == toolcall.Write && succeeded && len(use.Paths) > 0:
		return notes.Changed
	case use.Effect == toolcall.Read && succeeded && len(use.Paths) > 0:
		return notes.Read
	}
	return notes.Others
}

// changedEntry returns the entry, without its subject, for each file that a call set out to change.
// It reports false if nothing shows that the call got that far.
func changedEntry(use toolcall.Use, outcome toolcall.Outcome) (notes.Entry, bool) {
	switch outcome.Ending {
	case toolcall.Succeeded:
		return notes.Entry{Section: notes.Changed}, true
	case toolcall.Unclear:
		// Many agents give no exit code, and the programs that edit files speak only when they fail.
		if use.IsCommand() && use.Effect != toolcall.Write && outcome.ShowsNoError() {
			return notes.Entry{Section: notes.Changed}, true
		}
		// An editing tool that answers, and does not confirm the edit, is most often saying why it made none.
		objects := use.Effect == toolcall.Write && outcome.QuotesAnswer()
		return notes.Entry{Section: notes.Changed, Outcome: unconfirmed}, outcome.Finished() && !objects
	case toolcall.NotRun:
		return notes.Entry{}, false
	}
	return notes.Entry{Section: notes.Others, Outcome: perhaps}, use.Program != ""
}

func pathSubject(path string) string { return toolcall.Excerpt(path, maxPathBytes) }

func isCut(label string) bool { return strings.HasSuffix(label, "…") }

// EntryTokens is the size of an entry's line.
func EntryTokens(entry notes.Entry) int {
	var buffer [512]byte
	return tokens.Estimate(entry.Append(buffer[:0])) + 1
}

// RoomForNames guesses, from a block's two ends, how many tokens listing its names could take.
func RoomForNames(b *transcript.Block) int {
	const (
		sampleBytes   = 250
		tokensPerName = 6
		// The lists get at most one token for so many that are removed.
		removedPerListed = 8
	)
	text := b.Escaped()
	head := text[:min(len(text), sampleBytes)]
	tail := text[max(len(head), len(text)-sampleBytes):]
	found := 0
	for _, sample := range [][]byte{head, tail} {
		for range identifiers.In(sample) {
			found++
		}
	}
	return min(b.Tokens()/removedPerListed, found*tokensPerName*len(text)/max(1, len(head)+len(tail)))
}
