package draft

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	. "github.com/compactd/compactd/internal/testkit"
)

// commands runs each command so many times, on another file each time.
func commands(times int, programs ...string) (steps []Step) {
	for _, program := range programs {
		for i := range times {
			steps = append(steps, Tool("bash", "ok", "command", fmt.Sprintf("%s part%d", program, i)))
		}
	}
	return steps
}

func entriesWith(log notes.Log, word string) int {
	return len(slices.DeleteFunc(slices.Clone(log.Entries), func(e notes.Entry) bool {
		return !strings.Contains(e.Line, word)
	}))
}

func TestTheRoomThatIsHeldForTheLogsEntries(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct{ all, actions, want int }{
		"no more than they need":       {60, 0, 60},
		"no more than the limit":       {500, 0, 100},
		"a few actions change nothing": {500, 80, 100},
		"actions may pass the limit":   {500, 150, 150},
		"but take at most twice of it": {500, 400, 200},
	} {
		room := logRoom{most: 100}
		room.wanted.All, room.wanted.Actions = c.all, c.actions
		Equal(t, rule, room.entryTokens(), c.want)
	}
	Equal(t, "an empty log needs no heading", logRoom{most: 100}.tokens(), 0)
}

func TestShrinkingTheLogSparesItsActions(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct{ all, actions, givenUp, want int }{
		"it gives up what is asked":           {500, 0, 30, 70},
		"counted from the room that it holds": {60, 0, 30, 30},
		"down to nothing":                     {500, 0, 900, 0},
		"or to what its actions need":         {500, 40, 900, 40},
		"also when they are over the limit":   {500, 150, 900, 150},
		"which is never raised for them":      {500, 400, 900, 200},
		"not even by giving up nothing":       {500, 400, 0, 200},
	} {
		_, d := limited(t, Limits{Log: 100}, User("Go."))
		d.state.room.wanted.All, d.state.room.wanted.Actions = c.all, c.actions
		d.ShrinkLog(c.givenUp)
		Equal(t, rule, d.state.room.entryTokens(), c.want)
	}
}

func TestTheLogFillsItsRoomAndWhatIsFreeBelowTheTarget(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct {
		limit, target int
		allReads      bool
	}{
		"a large limit holds all":        {5000, 0, true},
		"a small one loses reads first":  {100, 0, false},
		"a distant target gives it more": {100, 5000, true},
	} {
		s, d := limited(
			t,
			Limits{Log: c.limit},
			User("Go."),
			commands(5, "git push"),
			commands(40, "cat"),
			Say("Done."),
		)
		foldAllButLast(s, d)
		promised := d.Size()
		log := handoffIn(d, c.target).Log
		Equal(t, rule+", actions", entriesWith(log, "git push"), 5)
		Equal(t, rule+", every read is listed", entriesWith(log, "cat") == 40, c.allReads)
		Equal(t, rule+", the rest are counted", entriesWith(log, "cat")+log.Unlisted.Reads, 40)
		Equal(t, rule+", within its promise", measured(t, d.Encode()).Tokens() <= max(promised, c.target), true)
	}
}

func TestTheLogSaysWhichNumbersTheRemainingCallsHave(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct {
		folded []int
		want   string
	}{
		"nothing left":           {nil, ""},
		"the oldest left":        {[]int{1, 2}, "The calls below are #3 and on."},
		"some in the middle":     {[]int{3, 4}, "The calls below are #1-2, #5 and on."},
		"every second one":       {[]int{1, 3, 5}, "The calls below are #2, #4, #6 and on."},
		"the next is still owed": {[]int{6}, "The calls below are #1-5, #7 and on."},
	} {
		_, d := limited(t, Limits{Log: 500}, User("Go."), commands(6, "cat"), Say("Done."))
		for _, round := range c.folded {
			d.Fold(round)
		}
		Equal(t, rule, handoffIn(d, 0).Log.Numbering.String(), c.want)
	}
}

func TestARunOfFoldedCallsHoldsRoomForOneRange(t *testing.T) {
	t.Parallel()
	_, d := limited(t, Limits{}, User("Go."), commands(6, "cat"), Say("Done."))
	for _, round := range []int{1, 2, 3, 5} {
		d.Fold(round)
	}
	Equal(t, "ranges", d.state.room.ranges, 2)
}

func TestManyGapsInTheNumberingStayWithinTheSizeThatWasPromised(t *testing.T) {
	t.Parallel()
	s, d := limited(t, Limits{}, User("Go."), commands(200, "cat"), Say("Done."))
	for round := 1; round < s.LastRound(); round += 2 {
		d.Fold(round)
	}
	promised := d.Size()
	d.Finish(0)
	Equal(t, "the first compaction", measured(t, d.Encode()).Tokens() <= promised, true)

	_, again := draftOf(t, d.Encode(), events.Options{}, 0)
	promised = again.Size()
	again.Finish(0)
	Equal(t, "the next", measured(t, again.Encode()).Tokens() <= promised, true)
}

func TestATodoCallLeavesNoEntryButKeepsItsNumber(t *testing.T) {
	t.Parallel()
	_, d := limited(t, Limits{Log: 500}, User("Go."), Todos("A", "pending"), commands(1, "cat"))
	d.Fold(1)
	log := handoffIn(d, 0).Log
	Equal(t, "entries", len(log.Entries), 0)
	Equal(t, "numbering", log.Numbering.String(), "The calls below are #2 and on.")
}

func TestALaterCompactionAddsToTheLogAndChangesNoLine(t *testing.T) {
	t.Parallel()
	_, d := limited(t, Limits{Log: 500}, User("Go."), commands(1, "cat", "git push", "make"), Say("Done."))
	d.Fold(2)
	first := handoffIn(d, 0).Log

	s, again := draftOf(t, d.Encode(), events.Options{}, 500)
	foldAllButLast(s, again)
	entries := handoffIn(again, 0).Log.Entries
	Equal(t, "entries", len(entries), 3)
	Has(t, entries[0].Line, "#1 bash cat part0")
	Equal(t, "the earlier line", entries[1].Line, first.Entries[0].Line)
	Has(t, entries[2].Line, "#3 bash make part0")
}
