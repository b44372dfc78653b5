package analysis_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheOpenRoundIsTheFirstThatTheModelHasNotSeenWhole(t *testing.T) {
	t.Parallel()
	read := Tool("read_file", "text", "path", "a")
	hook := User("Stop hook feedback: run the linter.")
	for rule, c := range map[string]struct {
		then       []Step
		open, last int
	}{
		"the newest results":                     {Script(read, read), 2, 2},
		"a call that waits":                      {Script(read, Do(Call{Tool: "a", Args: "{}", Waiting: true})), 2, 2},
		"results that a hook's message follows":  {Script(read, hook), 1, 2},
		"results that several messages follow":   {Script(read, hook, User("And b.")), 1, 3},
		"results that a prefill follows":         {Script(read, Say("The answer is")), 1, 2},
		"words beside a call are no prefill":     {Script(read, read.Saying("And b")), 2, 2},
		"not results that were answered":         {Script(read, Say("It is fine.")), 2, 2},
		"a long answer needs no full stop":       {Script(read, Say(strings.Repeat("a", 101))), 2, 2},
		"a request after an answer":              {Script(read, Say("Done."), User("Next.")), 3, 3},
		"a system message is no turn of its own": {Script(Say("Done."), User("Next."), System("Be brief.")), 2, 2},
	} {
		s := analyse(t, User("Go."), c.then)
		Equal(t, rule, s.OpenRound(), c.open)
		Equal(t, rule+", the last round", s.LastRound(), c.last)
	}
}

func TestEveryRowIsInOneRoundAndTheRoundsAddUp(t *testing.T) {
	t.Parallel()
	both := Do(Calling("read_file", "one", "path", "a"), Calling("read_file", "two", "path", "b")).Saying("Reading.")
	for _, format := range Formats() {
		s := inFormat(t, format, User("Go."), both, Say("Done."), User("Next."))
		Equal(t, format+", rounds", s.Rounds(), 4)
		total := s.Transcript.PromptTokens()
		for round := range s.Rounds() {
			total += s.RoundTokens(round)
			Equal(t, format+", has a call", s.HasCall(round), round == 1)
			Equal(t, format+", first row", s.FirstRow(round), s.Round(round)[0].Row.Index)
			for _, b := range s.Round(round) {
				Equal(t, format+", the round of "+b.Text(), s.RoundOf(b.Row), round)
			}
		}
		Equal(t, format+", tokens", total, s.Tokens)
	}
}

func TestAReportIsAnAccountOfCallsInTheSameTurn(t *testing.T) {
	t.Parallel()
	read := Tool("read_file", "text", "path", "a")
	for rule, c := range map[string]struct {
		steps []Step
		want  bool
	}{
		"words after a call":            {Script(read, Say("Done.")), true},
		"a notice does not end a turn":  {Script(read, User("<bash-stdout>ok</bash-stdout>"), Say("Done.")), true},
		"not words before any call":     {Script(Say("Which one?")), false},
		"not words beside a later call": {Script(read, read.Saying("One more.")), false},
		"not the next turn's answer":    {Script(read, Say("Done."), User("Why?"), Say("Because.")), false},
	} {
		s := analyse(t, User("Go."), c.steps)
		Equal(t, rule, s.IsReport(s.LastRound()), c.want)
	}
}

func TestWhatPrecedesTheProvidersOwnCompactionIsHidden(t *testing.T) {
	t.Parallel()
	s := ofMessages(t,
		message("user", textPart(reminder("Use tabs.")), textPart("Old request.")),
		message("assistant", textPart("Old reply.")),
		message("user", textPart("More.")),
		message("assistant", anchorPart, textPart("New reply.")),
		message("user", textPart("New request.")),
	)
	for text, want := range map[string]bool{"Help.": false, "Old request.": true, "More.": true, "New reply.": false} {
		Equal(t, text, s.Hidden(blockWith(t, s, text)), want)
	}
	Equal(t, "passages", passagesOf(s), "reply: New reply. | *message: New request.")
}

func TestAStoppedJobSaysWhy(t *testing.T) {
	t.Parallel()
	parsed := measured(t, Render("chat", User("Go."), Work("a", 3, 5)))
	ctx, stop := context.WithCancelCause(t.Context())
	Must(t, analysis.Read(ctx, parsed, &events.Request{}).Err())

	cause := errors.New("the worker is draining")
	stop(cause)
	s := analysis.Read(ctx, parsed, &events.Request{})
	Equal(t, "the cause", errors.Is(s.Err(), cause), true)
	Equal(t, "calls read", len(s.Calls), 0)
}

func TestAHiddenRoundIsNotOpenAndItsPlanIsNotInForce(t *testing.T) {
	t.Parallel()
	s := ofMessages(t,
		message("user", textPart("Go.")),
		message("assistant", `{"type":"tool_use","id":"a","name":"ExitPlanMode","input":{"plan":"Move it."}}`),
		message("user", `{"type":"tool_result","tool_use_id":"a","content":"Approved."}`),
		message("user", anchorPart),
	)
	Equal(t, "the open round", s.OpenRound(), 2)
	Equal(t, "passages", passagesOf(s), "")
}
