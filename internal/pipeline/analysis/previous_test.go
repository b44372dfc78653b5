package analysis_test

import (
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func summaryOf(text string) string { return handoffOf(notes.Handoff{Summary: text}) }

func TestCompactdsOwnTextIsLiftedOutOfTheConversation(t *testing.T) {
	t.Parallel()
	const unclosed = notes.HandoffStart + " what does this mean?"
	const agents = "This session is being continued from a previous conversation. It fixed the tax."
	one, list, ok := summaryOf("ONE"), snapshotOf("Old", 0), Say("Ok.")
	fenced := "Why this?\n```\n" + list + "\n```"
	for rule, c := range map[string]struct {
		steps         []Step
		summary, rest string
	}{
		"a handoff before the request":  {Script(User(one+"\n\nGo."), ok), "ONE", "Go.\nOk."},
		"a handoff in a row of its own": {Script(User(one), ok, User("Go.")), "ONE", "Ok.\nGo."},
		"two in one text, oldest first": {
			Script(User(one+"\n\n"+summaryOf("TWO")+"\n\nGo."), ok), "ONE\n\nTWO", "Go.\nOk.",
		},
		"two in different messages": {
			Script(User(one), ok, User(summaryOf("TWO")+"\n\nGo.")), "ONE\n\nTWO", "Ok.\nGo.",
		},
		"the agent's own summary":        {Script(User(agents), ok, User("Go.")), agents, "Ok.\nGo."},
		"one in the assistant's role":    {Script(User("Go."), Say(one+"\n\nOk.")), "ONE", "Go.\nOk."},
		"a snapshot after the request":   {Script(User("Go.\n\n"+list), ok), "", "Go.\nOk."},
		"a handoff and a snapshot":       {Script(User(one+"\n\nGo “é”.\n\n"+list), ok), "ONE", "Go “é”.\nOk."},
		"not a handoff that is quoted":   {Script(User("See:\n"+one), ok), "", "See:\n" + one + "\nOk."},
		"not a snapshot in a code fence": {Script(User(fenced), ok), "", fenced + "\nOk."},
		"not a new question about one":   {Script(User("Go."), ok, User(unclosed)), "", "Go.\nOk.\n" + unclosed},
		"not a handoff in a page":        {Script(User("Go."), Tool("fetch", one)), "", "Go.\n{}\n" + one},
	} {
		for _, format := range Formats() {
			s := inFormat(t, format, c.steps)
			Equal(t, format+", "+rule, s.Previous.Summary, c.summary)
			rest := Read(s.Transcript.Edit().Encode(transcript.Layout{})).Text()
			Equal(t, format+", "+rule+", the rest", rest, c.rest)
		}
	}
}

func TestASummaryWithNoClosingLineMayBeASessionsOnlyMessage(t *testing.T) {
	t.Parallel()
	s := analyse(t, User(notes.HandoffStart+" The tax is fixed."))
	Equal(t, "summary", s.Previous.Summary, "The tax is fixed.")
	Equal(t, "request", s.Request, nil)
}

func TestLiftingLeavesTheTranscriptThatWasPassedInAsItWas(t *testing.T) {
	t.Parallel()
	opening := summaryOf(Prose("summary", 200)) + "\n\nGo."
	for _, format := range Formats() {
		body := Render(format, System("Help."), User(opening), Work("a", 2, 5), Say("Ok."), User(snapshotOf("Old", 0)))
		original, parsed := string(body), measured(t, body)
		size, rounds := parsed.Tokens(), len(parsed.Rounds)

		for range 2 {
			s := analysis.New(parsed, &events.Request{})
			Equal(t, format+", the summary is found", s.Previous.Summary, Prose("summary", 200))
			Equal(t, format+", the size as it arrived", s.Tokens, size)
			Equal(t, format+", the copy is smaller", s.Transcript.Tokens() < size-200, true)
			Equal(t, format+", a snapshot is no round", s.Rounds(), rounds-1)
		}
		Equal(t, format+", bytes", string(parsed.Edit().Encode(transcript.Layout{})), original)
		Equal(t, format+", tokens", parsed.Tokens(), size)
		Equal(t, format+", rounds", len(parsed.Rounds), rounds)
		Equal(t, format+", text", parsed.Opening().Blocks[0].Text(), opening)
	}
}

func TestAHandoffThatTheProviderNoLongerReadsIsNotBroughtBack(t *testing.T) {
	t.Parallel()
	s := ofMessages(t,
		message("user", textPart(summaryOf("ONE")+"\n\nGo.\n\n"+snapshotOf("Old", 0))),
		message("assistant", anchorPart),
		message("user", textPart("Next.")),
	)
	Equal(t, "summary", s.Previous.Summary, "")
	Equal(t, "todos", contentsOf(s.Todos.Open), "")
}

func TestEarlierQuotesComeFirstAndKeepTheirStanding(t *testing.T) {
	t.Parallel()
	s := analyse(t, quoting(
		notes.Quote{Source: notes.Instruction, Text: reminder("Use tabs.")},
		notes.Quote{Source: notes.Message, Text: "First."},
		notes.Quote{Source: notes.Report, Text: "Did it."},
		notes.Quote{Source: notes.Message, Text: "Second."},
		notes.Quote{Source: notes.MessageInResult, Text: "Blue."},
		notes.Quote{Source: notes.Message, Text: midTurn},
	), Say("Ok."), User("Third."))
	Equal(t, "passages", passagesOf(s), "*rule: Use tabs. | *message: First. | report: Did it. | message: Second. | "+
		"*message in result: Blue. | *message: "+midTurn+" | reply: Ok. | message: Third.")
	for i, passage := range s.Passages {
		Equal(t, passage.Text+", index", passage.Index, i)
		Equal(t, passage.Text+", has a block", passage.Block != nil, i >= 6)
	}
}
