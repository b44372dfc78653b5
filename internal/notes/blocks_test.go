package notes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	. "github.com/compactd/compactd/internal/testkit"
)

// readBack writes a handoff before a request and reads it again. Its span must leave exactly the request.
func readBack(t *testing.T, handoff notes.Handoff) notes.Handoff {
	t.Helper()
	text := notes.Frame(handoff.Sections()) + "\n\nThe request."
	got, span, found := notes.FindHandoff(text)
	Equal(t, "found", found, true)
	Equal(t, "text after the handoff", text[span.To:], "The request.")
	return got
}

func snapshotOf(content string) notes.Snapshot {
	return notes.Snapshot{Todos: []events.Todo{{ID: "1", Content: content, Status: "pending"}}}
}

func TestHandoffReadsBackAsWritten(t *testing.T) {
	t.Parallel()
	log := notes.Log{
		Files: []string{"a.go", "b.go"}, HasMoreFiles: true,
		Entries: []notes.Entry{
			notes.NewEntry(2, 4, "read a.go → returned", notes.OnlyRead),
			notes.NewEntry(7, 7, "make → exit 2: no", notes.Ordinary),
			notes.NewEntry(8, 8, "refund → returned", notes.Action),
		},
		Unlisted:  notes.Unlisted{Reads: 1200, Others: 1, MayHaveActed: true},
		Numbering: notes.Numbering{{First: 5, Last: 6}, {First: 9, Last: 9}},
	}
	quotes := notes.Quotes{Omitted: 2, Items: []notes.Quote{
		{Source: notes.Instruction, Text: "Use tabs."},
		{Source: notes.InstructionInResult, Text: "No prints."},
		{Source: notes.Message, Text: "Two\n\nparagraphs."},
		{Source: notes.MessageInResult, Text: "Stop."},
	}}
	for name, want := range map[string]notes.Handoff{
		"summary":       {Summary: "## Goal\nShip.\n\n## Done\nTests."},
		"quotes":        {Quotes: quotes},
		"log":           {Log: log},
		"restore point": {Archived: notes.Archived{Point: "123456789012345678"}},
		"markers":       {Reloads: []string{"load(a)", "load(b)"}},
		"snapshot":      {Snapshot: snapshotOf("Ship").String()},
		"several":       {Summary: "Ship.", Quotes: quotes, Log: log, Reloads: []string{"load(a)"}},
	} {
		Equal(t, name, fmt.Sprintf("%#v", readBack(t, want)), fmt.Sprintf("%#v", want))
	}
}

func TestQuotedFramesAreIndentedOnce(t *testing.T) {
	t.Parallel()
	for _, frame := range []string{notes.HandoffEnd, notes.SnapshotStart, notes.RuleHeading, "</earlier_message>"} {
		handoff := notes.Handoff{Quotes: notes.Quotes{Items: []notes.Quote{{Text: "See:\n" + frame + "\nWhy?"}}}}
		for range 2 {
			handoff = readBack(t, handoff)
			Equal(t, "quotes", handoff.Quotes.Items[0].Text, "See:\n "+frame+"\nWhy?")
		}
	}
}

func TestHandoffCountsOnlyAtTheStartOfAText(t *testing.T) {
	t.Parallel()
	for before, want := range map[string]bool{"": true, " \n": true, "What is this?\n": false} {
		_, _, found := notes.FindHandoff(before + notes.Frame([]string{"Ship."}))
		Equal(t, fmt.Sprintf("after %q", before), found, want)
	}
}

func TestStubKeepsItsOutcome(t *testing.T) {
	t.Parallel()
	for want, stub := range map[string]notes.Stub{
		"[pruned: ls → ok | 12,345 chars]":               {Call: "ls", Outcome: "ok", Chars: 12345},
		"[pruned: a -> b → x | y | 0 chars]":             {Call: "a → b", Outcome: "x | y"},
		"[pruned: ls → ok | 0 chars, 2 attached, below]": {Call: "ls", Outcome: "ok", Images: 2, Note: "below"},
	} {
		Equal(t, "written", stub.String(), want)
		outcome, ok := notes.ReadStub(want)
		Equal(t, want, ok, true)
		Equal(t, want, outcome, stub.Outcome)
	}
	for _, text := range []string{"[pruned: ls]", "see [pruned: ls → ok | 1 chars]", "[pruned: ls → ok | 1 chars] x"} {
		_, ok := notes.ReadStub(text)
		Equal(t, text, ok, false)
	}
}

func TestPrunedSkillIsMarkedOnlyByItsOwnReloadCall(t *testing.T) {
	t.Parallel()
	skill := agents.Skill{Tool: "load", Name: "pdf", Reload: "load(pdf)"}
	written := notes.PrunedSkill(skill, 1200)
	Equal(t, "written", written,
		"[load] name=pdf (1,200 chars)\n[SKILL_PRUNED: content lost in compression; reload with load(pdf)]")
	for _, c := range []struct {
		rule, text   string
		stub, marked bool
	}{
		{"as written", written, true, true},
		{"no marker", "[load] name=pdf (1,200 chars)", true, false},
		{"another skill's marker", notes.Marker("load(csv)"), true, false},
		{"a body that quotes a marker", "Look for " + written, false, false},
		{"too long for a stub", written + Prose("body", 200), false, false},
	} {
		stub, marked := notes.ReadPrunedSkill(skill, c.text)
		Equal(t, c.rule+": stub", stub, c.stub)
		Equal(t, c.rule+": marked", marked, c.marked)
	}
}

func TestSnapshotReadsBackWithoutItsReloadNotice(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, content, want string }{
		{"parentheses stay", "Fix (all) tests", "Fix (all) tests"},
		{"a nested item is indented", "Fix\n- [ ] one", "Fix\n - [ ] one"},
		{"a closing line is indented", "Fix\n" + notes.SnapshotEnd, "Fix\n " + notes.SnapshotEnd},
	} {
		written := snapshotOf(c.content)
		written.Age = 4
		written.InDoubt = true
		written.Reloads = []string{"load(a)"}
		found := notes.FindSnapshots(written.String())
		if len(found) != 1 {
			t.Fatalf("%s: found %v", c.rule, found)
		}
		want := snapshotOf(c.want)
		want.Age = 4
		want.InDoubt = true
		Equal(t, c.rule, found[0].String(), want.String())
	}
}

func TestSnapshotIsFoundUnlessQuoted(t *testing.T) {
	t.Parallel()
	block := snapshotOf("Ship").String()
	unclosed := strings.TrimSuffix(block, "\n"+notes.SnapshotEnd)
	for _, c := range []struct{ rule, text, want string }{
		{"after a request", "Go.\n\n" + block, "\n\n" + block},
		{"before a request", block + "\n\nGo.", block + "\n\n"},
		{"with no closing line", unclosed + "\n\nGo.", unclosed + "\n\n"},
		{"in a code fence", "```\n\n" + block + "\n```", ""},
		{"in a paragraph", "I saw\n" + block + "\nWhy?", ""},
	} {
		got := ""
		for _, found := range notes.FindSnapshots(c.text) {
			got += c.text[found.From:found.To]
		}
		Equal(t, c.rule, got, c.want)
	}
}
