package pipeline_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestInChatAReportStaysJustAsLongAsACallOfItsTurn(t *testing.T) {
	t.Parallel()
	s := &scene{T: t, format: "chat"}
	read := Tool("read_file", Prose("total", 300), "path", totalFile, "why", "C1 "+Prose("why", 300)).Saying("A1")
	body := s.body(User("U1"), read, bulky(2), Say("R1"), User("U2"), bulky(3), small(4))
	const withCall, withoutCall = "U1 | A1 C1 R1 U2 A4 C4", "U1 R1 | U2 A4 C4"
	first := s.run(events.Request{Transcript: body, Threshold: 4000})
	for name, c := range map[string]struct {
		request events.Request
		want    string
	}{
		"in the working set":    {events.Request{Transcript: body, Threshold: 4000}, withCall},
		"with no room for it":   {events.Request{Transcript: body, Threshold: 4000, Target: 600}, withoutCall},
		"in a later compaction": {events.Request{Transcript: first.Transcript, Threshold: 650}, withoutCall},
	} {
		record, dialogue := s.run(c.request).zones()
		Equal(s, name, record+" | "+dialogue, c.want)
	}
}

func TestTheUsersWordsInAResultThatStaysAreNeverOvertaken(t *testing.T) {
	interrupted := func(tool, words string) Step {
		return Tool(tool, "text\n\n[OUT-OF-BAND USER MESSAGE]\n"+words+"\n[/OUT-OF-BAND USER MESSAGE]")
	}
	usersLabel := regexp.MustCompile(`\bU\d\b`)
	for name, next := range map[string][]Step{
		"by a message":                    Script(Say("R1"), User("U3"), small(2)),
		"by a message after more calls":   Script(small(2), small(3), Say("R1"), User("U3"), small(4)),
		"by words in a later result":      Script(interrupted("search", "U3"), small(2)),
		"by a message beside a kept call": Script(Say("R1"), User("U3"), Tool("policy", "text"), small(2)),
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				out := s.run(events.Request{Threshold: 7000, Options: events.Options{KeepTools: []string{"policy"}},
					Transcript: s.body(User("U1"), interrupted("policy", "U2"), bulky(1), next, bulky(5), Say("R2"),
						User("U4"), small(6))})
				Equal(s, "status", out.Status, events.Pruned)
				Has(s, out.Text("result"), "U2")
				Lacks(s, out.Text("call"), "C1")
				order := usersLabel.FindAllString(out.Text(), -1)
				Equal(s, "the user's words", strings.Join(order, " "), "U1 U2 U3 U4")
			})
		})
	}
}
