package analysis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// standingOf lists the first word of each standing passage that the user did not write.
func standingOf(s *analysis.Session) string {
	var words []string
	for _, passage := range s.Passages {
		if passage.Standing && !passage.Source.IsUsers() {
			words = append(words, strings.Fields(passage.Text)[0])
		}
	}
	return strings.Join(words, " ")
}

func TestOnlyTheNewestApprovedPlanIsInForce(t *testing.T) {
	t.Parallel()
	const yes = "User has approved your plan."
	propose := func(plan, answer string) Step { return Tool("ExitPlanMode", answer, "plan", plan) }
	failed := propose("A", yes)
	failed.Calls[0].Failed = true
	earlier := quoting(notes.Quote{Source: notes.ApprovedPlan, Text: "OLD"})
	for rule, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"an approved plan":                    {Script(propose("A", yes)), "A"},
		"the copy that the user edited":       {Script(propose("A", yes+"\n## Approved Plan:\nEDITED")), "EDITED"},
		"a later plan replaces it":            {Script(propose("A", yes), propose("B", yes)), "B"},
		"a rejected plan does not":            {Script(propose("A", yes), propose("B", "It was rejected.")), "A"},
		"a call that failed approves nothing": {Script(failed), ""},
		"nor does another tool":               {Script(Tool("fetch", yes, "plan", "A")), ""},
		"a plan from an earlier handoff":      {Script(earlier, Say("Ok.")), "OLD"},
		"a later plan replaces that too":      {Script(earlier, propose("B", yes)), "B"},
	} {
		Equal(t, rule, standingOf(inFormat(t, "anthropic", User("Go."), c.steps)), c.want)
	}
}

func TestAPlanBelongsToTheBlockThatHoldsItsText(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]struct {
		holder transcript.Kind
		result analysis.Class
	}{
		"Approved.":                        {transcript.Call, analysis.Output},
		"Approved.\n## Approved Plan:\nB.": {transcript.Result, analysis.KeptOutput},
	} {
		s := analyse(t, User("Go."), Tool("ExitPlanMode", answer, "plan", "A."))
		Equal(t, answer, s.Passages[1].Block.Kind, want.holder)
		Equal(t, answer+", the result's class", s.Of(lastBlock(s)).Class, want.result)
	}
}

func TestAProposalStaysWhileTheRequestLeansOnIt(t *testing.T) {
	t.Parallel()
	offer := func(name string) Step { return Say(name + " is one way. Shall I?") }
	marked := func(name string) Step { return Say(name + " <proposed_plan>Move it.</proposed_plan>") }
	yes, nudge, ownTask := User("Yes, go ahead."), User("continue"), User(Prose("task", 60))
	for rule, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"a question that the user assented to": {Script(offer("A"), yes), "A"},
		"also after work on it":                {Script(offer("A"), yes, Work("a", 3, 5), Say("Done.")), "A"},
		"a long statement may propose too":     {Script(Say("A "+Prose("a", 60)), yes), "A"},
		"a short statement does not":           {Script(Say("A is done."), yes), ""},
		"nobody has answered":                  {Script(offer("A")), ""},
		"an assent of 120 bytes":               {Script(offer("A"), User(strings.Repeat("y", 120))), "A"},
		"a longer request stands by itself":    {Script(offer("A"), User(strings.Repeat("y", 121))), ""},
		"a new task ends it":                   {Script(offer("A"), yes, Say("Done."), ownTask), ""},
		"after nudges, the first and the last": {Script(offer("A"), yes, offer("B"), nudge, offer("C"), nudge), "A C"},
		"a fuller answer is no nudge": {
			Script(offer("A"), yes, offer("B"), User("Yes, but leave the tests as they are.")), "B",
		},
		"a marked plan outlasts a new task":  {Script(marked("A"), yes, Say("Done."), ownTask), "A"},
		"only the newest marked plan":        {Script(marked("A"), ownTask, marked("B"), ownTask), "B"},
		"an unanswered one does not replace": {Script(marked("A"), ownTask, marked("B")), "A"},
	} {
		Equal(t, rule, standingOf(inFormat(t, "chat", User("Go."), c.steps)), c.want)
	}
}

func TestAProposalMayTakeAQuarterOfTheRoom(t *testing.T) {
	t.Parallel()
	proposal := "A " + Prose("proposal", 500)
	size := tokens.Estimate(proposal)
	for threshold, want := range map[int]string{4*size + 50: "A", 4*size - 50: ""} {
		s := withRequest(t, events.Request{Threshold: threshold}, User("Go."), Say(proposal), User("Yes."))
		Equal(t, fmt.Sprint("under ", threshold), standingOf(s), want)
	}
}

func TestAReportThatProposesIsKeptAsAReplySoThatItIsNeverShortened(t *testing.T) {
	t.Parallel()
	s := inFormat(t, "chat", User("Go."), Work("a", 1, 5), Say("Shall I split it?"), User("Yes."))
	Equal(t, "passages", passagesOf(s), "*message: Go. | *reply: Shall I split it? | message: Yes.")
}
