package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// everyKind is a session with text, an image, reasoning, parallel calls and their results.
func everyKind(format string) string {
	request := User("Fix the totals.")
	request.Image = "QUJD"
	calls := Do(Calling("read", Prose("a", 40), "path", "a"), Calling("read", Prose("b", 40), "path", "b"))
	return string(Render(format, System("Help."), request, calls.Saying("Reading.").Thinking("Both."),
		Say("Fixed.").Thinking("It was the tax."), User("Thanks.")))
}

func written(v *transcript.Overlay) string { return string(v.Encode(transcript.Layout{})) }

func blockOf(t *testing.T, parsed *transcript.Transcript, text string) *transcript.Block {
	t.Helper()
	for _, b := range parsed.Blocks {
		if b.Text() == text {
			return b
		}
	}
	t.Fatalf("no block has the text %q", text)
	return nil
}

// stateOf writes down all that can be asked of a transcript.
func stateOf(t *transcript.Transcript) string {
	state := fmt.Sprintln(written(t.Edit()), t.Tokens(), t.PromptTokens(), t.Rounds, t.Fingerprint(len(t.Rows)))
	for _, b := range t.Blocks {
		state += fmt.Sprintln(b.Text(), b.Tokens(), b.Chars, b.Hash, b.Pinned, b.Row.Index, b.Row.Tokens())
	}
	return state
}

// viewOf writes down all that can be asked of an overlay.
func viewOf(t *transcript.Transcript, edits *transcript.Overlay) string {
	left, gone := edits.Signed()
	state := fmt.Sprintln(written(edits), edits.Size(), edits.FirstEdit(), left, gone)
	for _, b := range t.Blocks {
		state += fmt.Sprintln(edits.Tokens(b), edits.Intact(b), edits.Stays(b), edits.Live(b.Row), edits.Requires(b))
	}
	return state
}

// editMuch makes an edit of each kind to [everyKind].
func editMuch(t *testing.T, parsed *transcript.Transcript, edits *transcript.Overlay) {
	t.Helper()
	edits.Replace(blockOf(t, parsed, Prose("a", 40)), "short")
	edits.Remove(blockOf(t, parsed, "Reading."))
	edits.Remove(blockOf(t, parsed, "Thanks."))
	edits.RemoveSignedFrom(0)
}

func TestNoEditChangesTheParsedTranscript(t *testing.T) {
	t.Parallel()
	for _, format := range Formats() {
		source := []byte(everyKind(format))
		parsed, err := transcript.Parse(source, "")
		Must(t, err)
		parsed.Measure()
		before := stateOf(parsed)

		edits := parsed.Edit()
		editMuch(t, parsed, edits)
		output := edits.Encode(transcript.Layout{System: "RULE", First: "FIRST", Last: "LAST"})

		Has(t, string(output), "short", "RULE", "FIRST", "LAST")
		Equal(t, format+", the transcript", stateOf(parsed), before)
		Equal(t, format+", the caller's bytes", string(source), everyKind(format))
	}
}

func TestTwoOverlaysOfOneTranscriptAreIndependent(t *testing.T) {
	t.Parallel()
	for _, format := range Formats() {
		parsed := parse(t, everyKind(format))
		one, other := parsed.Edit(), parsed.Edit()
		other.Replace(blockOf(t, parsed, Prose("a", 40)), "mine")
		before := viewOf(parsed, other)

		editMuch(t, parsed, one)

		Equal(t, format, viewOf(parsed, other), before)
		Lacks(t, written(one), "mine")
	}
}

func TestACheckpointUndoesEveryLaterEditAsOftenAsItIsAsked(t *testing.T) {
	t.Parallel()
	for _, format := range Formats() {
		parsed := parse(t, everyKind(format))
		edits := parsed.Edit()
		untouched, undoAll := viewOf(parsed, edits), edits.Checkpoint()
		edits.Replace(blockOf(t, parsed, "Fixed."), "Kept.")
		edited, undoLater := viewOf(parsed, edits), edits.Checkpoint()

		for range 2 {
			editMuch(t, parsed, edits)
			undoLater()
			Equal(t, format+", the inner checkpoint", viewOf(parsed, edits), edited)
		}
		undoAll()
		Equal(t, format+", the outer checkpoint", viewOf(parsed, edits), untouched)
	}
}

func TestWhatAViewSaysOfAnEditedBlock(t *testing.T) {
	t.Parallel()
	parsed := parse(t, list(user("go"), assistant(strings.Repeat("long ", 20)), user("next")))
	b := parsed.Blocks[1]
	replace := func(text string) func(*transcript.Overlay) {
		return func(o *transcript.Overlay) { o.Replace(b, text) }
	}
	remove := func(o *transcript.Overlay) { o.Remove(b) }
	type edits = []func(*transcript.Overlay)
	for rule, c := range map[string]struct {
		edits  edits
		intact bool
		// text is "" if the block has left.
		text string
	}{
		"no edit":                           {nil, true, b.Text()},
		"replaced":                          {edits{replace("short")}, false, "short"},
		"the later replacement wins":        {edits{replace("a b c d"), replace("short")}, false, "short"},
		"removed":                           {edits{remove}, false, ""},
		"removed twice counts once":         {edits{remove, remove}, false, ""},
		"replaced and then removed":         {edits{replace("short"), remove}, false, ""},
		"a replacement brings nothing back": {edits{remove, replace("short")}, false, ""},
	} {
		o := parsed.Edit()
		for _, edit := range c.edits {
			edit(o)
		}
		row, size := assistant(c.text), parsed.Tokens()-b.Tokens()+tokens.Estimate(c.text)
		if c.text == "" {
			row, size = "", parsed.Tokens()-b.Row.Tokens()
		}
		Equal(t, rule+", intact", o.Intact(b), c.intact)
		Equal(t, rule+", stays", o.Stays(b), c.text != "")
		Equal(t, rule+", its tokens", o.Tokens(b), tokens.Estimate(c.text))
		Equal(t, rule+", the size", o.Size(), size)
		Equal(t, rule+", its row", string(o.EncodeRow(b.Row)), row)
	}
}

func TestARowLeavesWithItsLastBlock(t *testing.T) {
	t.Parallel()
	one, two := `{"type":"text","text":"one"}`, `{"type":"text","text":"two"}`
	parsed := parse(t, messages(user("go"), parts("assistant", one, two)))
	row, edits := parsed.Rows[1], parsed.Edit()
	edits.Remove(row.Blocks[0])
	Equal(t, "with one block left", written(edits), messages(user("go"), parts("assistant", two)))
	Equal(t, "its size", edits.Size(), parse(t, written(edits)).Tokens())
	edits.Remove(row.Blocks[1])
	Equal(t, "with none", written(edits), messages(user("go")))
	Equal(t, "its size", edits.Size(), parse(t, written(edits)).Tokens())
}

func TestTheFirstEditIsTheEarliestInTheTranscript(t *testing.T) {
	t.Parallel()
	parsed := parse(t, list(user("a"), assistant("b"), user("c"), assistant("d")))
	edits := parsed.Edit()
	Equal(t, "with none", edits.FirstEdit(), 4)
	for _, c := range []struct{ edited, want int }{{2, 2}, {3, 2}, {0, 0}} {
		edits.Replace(parsed.Blocks[c.edited], "x")
		Equal(t, fmt.Sprint("after block ", c.edited), edits.FirstEdit(), c.want)
	}
}

func TestSomeBlocksRefuseAnEdit(t *testing.T) {
	t.Parallel()
	const screenshot = `{"type":"computer_call_output","call_id":"c",` +
		`"output":{"type":"computer_screenshot","image_url":"a.png"}}`
	for rule, c := range map[string]struct {
		body      string
		removable bool
	}{
		"a part of an unknown type stays as it is": {messages(parts("user", `{"type":"state","level":3}`)), false},
		"a screenshot may leave, but holds no text": {
			input(`{"type":"computer_call","call_id":"c"}`, screenshot), true,
		},
	} {
		parsed := parse(t, c.body)
		b, edits := lastBlock(parsed), parsed.Edit()
		edits.Replace(b, "stub")
		Equal(t, rule+", intact", edits.Intact(b), true)
		Equal(t, rule+", the output", written(edits), c.body)
		edits.Remove(b)
		Equal(t, rule+", removed", edits.Removed(b), c.removable)
	}
}

func TestSignedReasoningGoesFromAPlaceOn(t *testing.T) {
	t.Parallel()
	thinking := func(text, signature string) string {
		return parts("assistant", JSON(Object("type", "thinking", "thinking", text, "signature", signature)),
			`{"type":"text","text":"ok"}`)
	}
	parsed := parse(t, messages(user("a"), thinking("ONE", "s"), user("b"), thinking("UNSIGNED", ""), user("c"),
		thinking("TWO", "s")))
	one, two := blockOf(t, parsed, "ONE").Index, blockOf(t, parsed, "TWO").Index
	for rule, c := range map[string]struct {
		from []int
		want string
		gone int
	}{
		"from just after the last":      {[]int{two + 1}, "ONE\nUNSIGNED\nTWO", 0},
		"from the block itself":         {[]int{two}, "ONE\nUNSIGNED", 1},
		"unsigned reasoning stays":      {[]int{one}, "UNSIGNED", 2},
		"an earlier place takes more":   {[]int{two, one}, "UNSIGNED", 2},
		"a later place brings not back": {[]int{one, two}, "UNSIGNED", 2},
	} {
		edits := parsed.Edit()
		for _, from := range c.from {
			edits.RemoveSignedFrom(from)
		}
		left, gone := edits.Signed()
		Equal(t, rule, Read([]byte(written(edits))).Text("reasoning"), c.want)
		Equal(t, rule+", left and gone", [2]int{left, gone}, [2]int{2 - c.gone, c.gone})
	}

	hidden := messages(user("a"), thinking("OLD", "s"), user("b"),
		parts("assistant", `{"type":"compaction","content":"So far."}`))
	edits := parse(t, hidden).Edit()
	edits.RemoveSignedFrom(0)
	Equal(t, "what the provider skips is left alone", written(edits), hidden)
}

func TestAReplacedPartStillPaysForItsSignatureInTheOpenTurn(t *testing.T) {
	t.Parallel()
	signed := turn("model", `{"text":"A long answer.","thoughtSignature":"`+strings.Repeat("QUJD", 3000)+`"}`)
	ask := turn("user", `{"text":"go"}`)
	for rule, body := range map[string]string{
		"in the open turn":  contents(ask, signed),
		"in an earlier one": contents(ask, signed, ask),
	} {
		parsed := parse(t, body)
		edits := parsed.Edit()
		edits.Replace(parsed.Blocks[1], "Short.")
		Equal(t, rule, edits.Size(), parse(t, written(edits)).Tokens())
	}
}

func TestReopeningATurnCountsEachRemainingSignatureOnce(t *testing.T) {
	t.Parallel()
	blob := `"` + strings.Repeat("QUJD", 3000) + `"`
	sealed := `{"type":"reasoning","summary":[],"encrypted_content":` + blob + `}`
	ask, signed := turn("user", `{"text":"go"}`), turn("model", `{"text":"ok","thoughtSignature":`+blob+`}`)
	for rule, c := range map[string]struct {
		body    string
		removed []int
	}{
		"a signature is read again": {contents(ask, signed, ask), []int{2}},
		"removed reasoning is not":  {input(user("go"), sealed, assistant("ok"), user("next")), []int{1, 3}},
		"one that was read all along": {
			`{"reasoning":{"context":"all_turns"},"contents":` + list(ask, signed, ask) + `}`, []int{2},
		},
	} {
		parsed := parse(t, c.body)
		edits := parsed.Edit()
		for _, index := range c.removed {
			edits.Remove(parsed.Blocks[index])
		}
		Equal(t, rule, edits.Size(), parse(t, written(edits)).Tokens())
	}
}
