package notes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/notes"
	. "github.com/compactd/compactd/internal/testkit"
)

const logHeading = "## Earlier Work (calls already made, oldest first; later work may have changed things)"

// logIn reads the log of a handoff that has the given lines.
func logIn(lines ...string) notes.Log {
	handoff, _, _ := notes.FindHandoff(notes.Frame([]string{strings.Join(lines, "\n")}))
	return handoff.Log
}

func TestALogIsWrittenInAFixedOrder(t *testing.T) {
	t.Parallel()
	log := notes.Log{
		Files: []string{"tax.go", "tax_test.go"},
		Entries: []notes.Entry{
			notes.NewEntry(3, 3, "bash ls → returned: tax.go", notes.OnlyRead),
			notes.NewEntry(4, 6, "edit tax.go → returned", notes.Ordinary),
			notes.NewEntry(7, 7, "sync → returned", notes.MayHaveActed),
			notes.NewEntry(8, 8, "bash git push → exit 0", notes.Action),
		},
		Unlisted:  notes.Unlisted{Reads: 2},
		Numbering: notes.NumberingOf(nil, 9),
	}
	Equal(t, "log", log.String(), logHeading+`
Files you wrote: tax.go, tax_test.go
#3 bash ls → returned: tax.go [read]
#4-6 edit tax.go → returned
#7 sync → returned [may have acted]
#8 bash git push → exit 0 [action]
Not listed: 2 calls that only read.
The calls below are #9 and on.`)
	Equal(t, "an empty log", notes.Log{}.String(), "")
}

func TestAnEntryKeepsItsRankWhateverItQuotes(t *testing.T) {
	t.Parallel()
	for _, quote := range []string{"Error: crash on start", "see #99", "mode [read]", "next [action]", "Failed:"} {
		for rank := notes.OnlyRead; rank <= notes.Action; rank++ {
			entry := notes.NewEntry(4, 5, "tool → returned: "+quote, rank)
			Has(t, entry.Line, quote)
			Equal(t, entry.Line, logIn(logHeading, entry.Line).Entries[0], entry)
		}
	}
}

func TestWhatIsNotListedIsCounted(t *testing.T) {
	t.Parallel()
	read := notes.NewEntry(1, 1, "ls → returned", notes.OnlyRead)
	edits := notes.NewEntry(2, 4, "edit a.go → returned", notes.Ordinary)
	for _, c := range []struct {
		rule    string
		entries []notes.Entry
		want    string
	}{
		{"one call", []notes.Entry{read}, "Not listed: 1 call that only read."},
		{"a range counts each call", []notes.Entry{edits}, "Not listed: 3 earlier calls."},
		{"both kinds", []notes.Entry{read, edits, read}, "Not listed: 2 calls that only read, and 3 earlier calls."},
		{
			"a call that may have acted leaves a warning",
			[]notes.Entry{notes.NewEntry(1, 1, "sync → returned", notes.MayHaveActed), edits},
			"Not listed: 4 earlier calls. Some may have acted: check before repeating one.",
		},
		{"words are no call", []notes.Entry{notes.NewEntry(1, 1, notes.Said+"Done.", notes.Ordinary)}, ""},
		{"nor is a notice", []notes.Entry{notes.NewEntry(1, 1, notes.Notice+"ended", notes.Ordinary)}, ""},
	} {
		var unlisted notes.Unlisted
		for _, entry := range c.entries {
			unlisted.Add(entry)
		}
		Equal(t, c.rule, unlisted.String(), c.want)
		Equal(t, c.rule+": read back", logIn(logHeading, c.want).Unlisted, unlisted)
	}
}

func TestWordsPrecedeTheirCallAndANoticeFollowsIt(t *testing.T) {
	t.Parallel()
	want := []string{"- an entry of a list", "#9 make → exit 0", "#10 you said: Now the tests.", "#10 test → returned",
		"#10 notice: ended"}
	entries := logIn(logHeading, want[4], want[3], want[2], want[1], want[0]).Entries
	slices.SortStableFunc(entries, notes.Entry.Compare)
	for i, entry := range entries {
		Equal(t, "line", entry.Line, want[i])
	}
}

func TestAReferenceNamesACallOrARange(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"#14":             "14 14 true",
		"#14-22":          "14 22 true",
		"#14-#22":         "14 22 true",
		"see #3, then #9": "3 3 true",
		"#22-14":          "22 22 true",
		"14":              "0 0 false",
		"# Heading":       "0 0 false",
	} {
		Equal(t, text, fmt.Sprint(notes.ReadReference(text)), want)
	}
}

func TestCallsKeepTheirNumbersAcrossACompaction(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule    string
		staying []int
		next    int
		want    string
	}{
		{"no call has left", []int{1, 2, 3}, 4, ""},
		{"the oldest have left", []int{7, 8}, 9, "The calls below are #7 and on."},
		{"all have left", nil, 9, "The calls below are #9 and on."},
		{"some were spared", []int{1, 4, 5, 8}, 9, "The calls below are #1, #4-5, #8 and on."},
		{"the newest have left", []int{1, 2}, 9, "The calls below are #1-2, #9 and on."},
	} {
		line := notes.NumberingOf(c.staying, c.next).String()
		Equal(t, c.rule, line, c.want)
		// The agent has since made two more calls.
		numbers := logIn(logHeading, line).Numbering.Numbers(len(c.staying) + 2)
		Equal(t, c.rule+": numbers", fmt.Sprint(numbers), fmt.Sprint(append(c.staying, c.next, c.next+1)))
	}
}

func TestAHugeRangeGivesOnlyTheNumbersAskedFor(t *testing.T) {
	t.Parallel()
	numbering := logIn(logHeading, "The calls below are #5-999999998, #999999999 and on.").Numbering
	Equal(t, "numbers", fmt.Sprint(numbering.Numbers(2)), "[5 6]")
}

const version1Lists = `## Earlier Work (oldest first; every call here has already run)
Files changed:
- shop/tax.go · names: RoundHalfUp
Files read:
- shop/cart.go · recall 123456789012345678:4
Failed:
- terminal make → FAILED: no rule to make target:
Actions taken:
- refund order=A-17 → ok
Other calls:
- terminal make tax → ok`

const version2Lists = `## Earlier Work (oldest first)
Below, …/ stands for /work/shop/
Files changed:
- …/tax.go
Commands, as they last ended:
- bash make → passed
Did not run:
- bash rm -r out → NOT RUN: denied
Started, and not seen to end:
- bash npm start → was still running (pid 47)
Calls that may have had an effect:
- sync → returned: queued
Looked up, as last seen:
- get_order id=7 → status=paid
Other agents reported:
- Task → The rate is cached.
You noted at the time:
- #2 of the rules applies.`

func TestTheListsOfEarlierVersionsLoseNoLine(t *testing.T) {
	t.Parallel()
	for _, lists := range []string{version1Lists, version2Lists} {
		_, lines, _ := strings.Cut(lists, "\n")
		log := logIn(lists)
		Equal(t, "carried forward", log.String(), logHeading+"\n"+lines)

		log.Entries = append(log.Entries, notes.NewEntry(1, 1, "bash make → exit 0", notes.Ordinary))
		written := log.String()
		Has(t, written, lines)
		Equal(t, "carried forward beside a new entry", logIn(written).String(), written)
	}
}

func TestAnEntryOfAListIsRankedByItsHeading(t *testing.T) {
	t.Parallel()
	for heading, want := range map[string]notes.Rank{
		"Files read:":                        notes.OnlyRead,
		"Looked up, as last seen:":           notes.OnlyRead,
		"Files changed:":                     notes.Ordinary,
		"Failed:":                            notes.Ordinary,
		"Started, and not seen to end:":      notes.MayHaveActed,
		"Calls that may have had an effect:": notes.MayHaveActed,
		"Actions taken:":                     notes.Action,
	} {
		Equal(t, heading, logIn("## Earlier Work (oldest first)", heading, "- a [read]").Entries[0].Rank, want)
	}
}

func TestAListsHeadingLeavesWithItsLastEntry(t *testing.T) {
	t.Parallel()
	log := logIn(version2Lists)
	log.Entries = log.Entries[3:4]
	Equal(t, "log", log.String(), logHeading+`
Below, …/ stands for /work/shop/
Started, and not seen to end:
- bash npm start → was still running (pid 47)`)
}

func TestEarlierVersionsKeepTheirCountAndTheirWarning(t *testing.T) {
	t.Parallel()
	warned := notes.Unlisted{Others: 40, MayHaveActed: true}
	for line, want := range map[string]notes.Unlisted{
		"Not listed: 1 earlier calls.": {Others: 1},
		"Not listed: 40 earlier calls. Some were actions: check before repeating one.":   warned,
		"Not listed: 40 earlier calls. Some may have acted: check before repeating one.": warned,
		"Not listed: many.": {},
	} {
		Equal(t, line, logIn(version1Lists, line).Unlisted, want)
	}
}
