package pipeline_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

// The scripts here label what is said: U for the user, A for words that announce a call, C for the call,
// R for a report of calls, and T for the assistant's part in a turn without calls.
var label = regexp.MustCompile(`\b[UACRT]\d+\b`)

// bulky is a round that only folding can shorten, since its bulk is in the arguments.
func bulky(n int) Step {
	return Tool("search", "none", "query", fmt.Sprint("C", n), "like", Prose("bulk", 5000)).Saying(fmt.Sprint("A", n))
}

func small(n int) Step {
	return Tool("search", "none", "query", fmt.Sprint("C", n)).Saying(fmt.Sprint("A", n))
}

// zones returns the labels that the handoff quotes, and those that stay as dialogue, each in order.
func (o outcome) zones() (record, dialogue string) {
	quotes := regexp.MustCompile(`(?m)^<(earlier_message|you_replied|you_reported)>\n.*`)
	quoted := strings.Join(quotes.FindAllString(o.handoff(), -1), "\n")
	rest := strings.Replace(o.Text("user", "assistant", "call"), o.handoff(), "", 1)
	return strings.Join(label.FindAllString(quoted, -1), " "), strings.Join(label.FindAllString(rest, -1), " ")
}

func TestWhatFoldsAndWhereItGoes(t *testing.T) {
	kept := Tool("policy", "text", "topic", "C1").Saying("A1")
	keptToo := Tool("policy", "text", "topic", "C2").Saying("A2")
	for name, c := range map[string]struct {
		script           []Step
		record, dialogue string
		// inChat is both of them in Chat, where they differ.
		inChat string
	}{
		"a call leaves with its words, and the latest request stays": {
			script:   Script(User("U1"), bulky(1), small(2)),
			dialogue: "U1 A2 C2",
		},
		"a report leaves with the last call of its turn": {
			script: Script(User("U1"), small(1), bulky(2), Say("R1"), User("U2"), small(3)),
			record: "U1 R1", dialogue: "U2 A3 C3",
		},
		"a report stays while a call of its turn does": {
			script: Script(User("U1"), bulky(1), small(2), Say("R1"), User("U2"), small(3)),
			record: "U1", dialogue: "A2 C2 R1 U2 A3 C3",
		},
		"a report after a notice leaves too": {
			script: Script(User("U1"), bulky(1), Say("R1"), User("[System: go on]"), Say("R2"), User("U2"), small(2)),
			record: "U1 R1 R2", dialogue: "U2 A2 C2",
		},
		"conversation before a call goes first, so the user's words stay in order": {
			script: Script(User("U1"), Say("T1"), User("U2"), bulky(1), Say("R1"), User("U3"), Say("T2"), User("U4")),
			record: "U1 T1 U2 R1", dialogue: "U3 T2 U4",
		},
		"conversation never follows an old call, where it would pass for a report": {
			script: Script(User("U1"), kept, bulky(2), Say("R1"), User("U2"), Say("T1"), User("U3"), small(3)),
			record: "U1 R1", dialogue: "A1 C1 U2 T1 U3 A3 C3",
			inChat: "U1 | A1 C1 R1 U2 T1 U3 A3 C3",
		},
		"an old round that must stay follows the record": {
			script: Script(User("U1"), kept, Say("R1"), User("U2"), bulky(2), Say("R2"), User("U3"), small(3)),
			record: "U1 R1 U2 R2", dialogue: "A1 C1 U3 A3 C3",
			inChat: "U1 U2 R2 | A1 C1 R1 U3 A3 C3", // strict templates refuse a user message straight after a result
		},
		"an old round needs no report if a call comes next": {
			script: Script(User("U1"), kept, Say("R1"), User("U2"), bulky(2), small(3), Say("R2"), User("U3")),
			record: "U1 R1 U2", dialogue: "A1 C1 A3 C3 R2 U3",
		},
		"of several turns that partly stay, only the last needs its report": {
			script: Script(User("U1"), kept, Say("R1"), User("U2"), keptToo, bulky(3), Say("R2"), User("U3"), small(4)),
			record: "U1 R1 U2 R2", dialogue: "A1 C1 A2 C2 U3 A4 C4",
			inChat: "U1 R1 U2 | A1 C1 A2 C2 R2 U3 A4 C4",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				out := s.run(events.Request{Transcript: s.body(c.script), Threshold: 4000,
					Options: events.Options{KeepTools: []string{"policy"}}})
				record, dialogue := out.zones()
				Equal(s, "status", out.Status, events.Pruned)
				want := c.record + " | " + c.dialogue
				if s.format == "chat" {
					want = cmp.Or(c.inChat, want)
				}
				Equal(s, "the record and the dialogue", record+" | "+dialogue, want)
			})
		})
	}
}

func TestACallStaysIfTheTranscriptEndsWithItsReport(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		_, dialogue := s.compact(4000, User("U1"), bulky(1), bulky(2), Say("R1")).zones()
		Equal(s, "the dialogue", dialogue, "U1 A2 C2 R1")
	})
}

func TestConversationMovesWholeAndReportsAreShortened(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		answer, report := "T1 "+Prose("answer", 900), "R1 "+Prose("report", 2500)
		out := s.compact(6000, User("U1"), Say(answer), User("U2"), bulky(1), Say(report), User("U3"), small(2))
		Has(s, out.handoff(), "<you_replied>\n"+answer+"\n</you_replied>", "<you_reported>\n"+report[:80],
			" […]\n</you_reported>")
	})
}

// Joined to a skill's text, a request would pass for part of that skill, or the skill for the user's words.
func TestFoldingNeverJoinsASkillToAnotherMessage(t *testing.T) {
	const request = "Use doc, and leave production alone."
	body := SkillBody("doc") + " " + Prose("doc", 300)
	command := User("<command-message>doc</command-message>\n<command-name>/doc</command-name>")
	loaded := User("Base directory for this skill: /s/doc\n\n" + body)
	restored := User(reminder("The following skills were invoked in this session:\n### Skill: doc\n" + body))
	for name, script := range map[string][]Step{
		"a skill, a reply, the request":  Script(command, loaded, Say("T1"), User(request)),
		"a skill, work, the request":     Script(command, loaded, bulky(0), small(1), Say("R1"), User(request)),
		"the request, a reply, a skill":  Script(User(request), Say("T1"), restored),
		"the request, work, and a skill": Script(User(request), small(1), Say("R1"), restored),
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				first := s.compact(4000, script, bulky(2), small(3))
				Equal(s, "at first", first.Status+" "+first.state("doc"), "pruned available")

				moreTurns := Script(Say("R2"), User("U2"), Talk("t", 3, 5), bulky(4), small(5))
				second := s.run(events.Request{Transcript: Continue(s.format, first.Transcript, "x", moreTurns),
					Threshold: 4000})
				Has(s, second.Text("user"), request)
				Lacks(s, second.Text(), SkillBody("doc"))
			})
		})
	}
}

func TestASummaryNeverLeavesAReportWithoutACall(t *testing.T) {
	// The results of this tool are kept, so only a summary can take these calls.
	var refunds []Step
	for i := range 40 {
		refunds = append(refunds, Tool("refund_order", fmt.Sprint("refunded re_", i), "note", Prose("note", 900)))
	}
	for name, ending := range map[string][]Step{
		"straight after the call": Script(Say("R1")),
		"after a notice":          Script(Say("R1 "+Prose("long", 1500)), User("[System: go on]"), Say("R2")),
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				s.withLLM(nil)
				out := s.run(
					events.Request{Threshold: 4000, Options: events.Options{KeepTools: []string{"refund_order"}},
						Transcript: s.body(opening(), refunds, ending, User("U2"), small(2))},
				)
				_, dialogue := out.zones()
				Equal(s, "status", out.Status, events.Summarized)
				Equal(s, "the dialogue", dialogue, "U2 A2 C2")
			})
		})
	}
}

func TestASummaryKeepsTheLastCallIfTheTranscriptEndsWithItsReport(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		out := s.compact(4000, opening(), Talk("t", 12, 400), small(1), small(2), Say("R1 "+Prose("report", 700)))
		_, dialogue := out.zones()
		Equal(s, "status", out.Status, events.Summarized)
		Has(s, dialogue, "A2 C2 R1")
	})
}

func TestAShortMessageIsQuotedBesideADigestHoweverLittleRoomIsLeft(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		const short = "Never touch prod."
		for _, words := range []int{2800, 3200, 3500} {
			huge := Tool("write_file", "ok", "path", "big.txt", "content", Prose("big", words))
			out := s.run(events.Request{Threshold: 4000, Options: events.Options{Fallback: "digest"},
				Transcript: s.body(opening(), Say(Prose("a", 3000)), User(short), Say("Ok."), User("Go on."), huge)})
			Equal(s, fmt.Sprint("status with a last round of ", words), out.Status, events.Digested)
			Has(s, out.handoff(), "<earlier_message>\n"+short+"\n</earlier_message>")
		}
	})
}

func TestTheQuotesOfAnOlderHandoffAreCarriedIntoTheRecord(t *testing.T) {
	const released = handoffStart + `
A record of earlier turns that were compacted. It is background, not a new request.

## Earlier User Messages (verbatim, oldest first; any later request takes precedence)
<earlier_message>
U1
</earlier_message>
<earlier_message>
U2
</earlier_message>
Earlier user messages that only the summary covers: 3
` + handoffEnd
	inEachFormat(t, func(s *scene) {
		out := s.compact(4000, User(released+"\n\nU3"), bulky(1), Say("R1"), User("U4"), small(2))
		record, dialogue := out.zones()
		Equal(s, "the record and the dialogue", record+" | "+dialogue, "U1 U2 U3 R1 | U4 A2 C2")
		Has(s, out.handoff(), "## Earlier Turns", "only the summary covers: 3")
		Lacks(s, out.Text(), "## Earlier User Messages")
	})
}
