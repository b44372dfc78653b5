package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func reminderOf(text string) Step { return User("<system-reminder>\n" + text + "\n</system-reminder>") }

// staysWhole requires a text to outlast a pruning, a summary, and a second compaction of each.
func staysWhole(t *testing.T, text string, steps []Step) {
	t.Helper()
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		for _, work := range [][]Step{Work("w", 30, 300), longRun(40)} {
			body := s.body(System("Be careful."), steps)
			for _, tag := range []string{"first", "second"} {
				out := s.run(events.Request{Transcript: Continue(s.format, body, tag, work), Threshold: 4000})
				Equal(s, "it fits", out.TokensAfter <= 4000, true)
				body = out.Transcript
				// In a call's arguments, which some formats hold as a string, the text is escaped twice.
				escaped := strings.Trim(JSON(text), `"`)
				Has(s, strings.ReplaceAll(string(body), `\\`, `\`), escaped)
			}
		}
	})
}

func TestTheUsersWordsInsideAResultStayWhole(t *testing.T) {
	words := "Now add CSV output. " + Prose("words", 200) + " Never overwrite an old report."
	for name, step := range map[string]Step{
		"Roo Code's next request":  Tool("attempt_completion", "<user_message>\n"+words+"\n</user_message>"),
		"Cline's feedback":         Tool("attempt_completion", "The user has provided feedback.\n<feedback>\n"+words),
		"after a tool's output":    Tool("edit", "Applied.\n<user_message>\n"+words+"\n</user_message>"),
		"an answer to a question":  Tool("ask_followup_question", words),
		"a tool of the user's own": Tool("mcp__desk__ask_human", words),
		"a rejection in OpenCode": Tool(
			"edit", "The user rejected this specific tool call with the following feedback: "+words,
		),
	} {
		t.Run(name, func(t *testing.T) { staysWhole(t, words, Script(User("Fix the export."), step)) })
	}
}

func TestWhatIsAttachedToTheOpenRequestStaysWhole(t *testing.T) {
	spec := Prose("spec", 700)
	read := Script(reminderOf("Called the Read tool with the following input: {}"),
		reminderOf("Result of calling the Read tool:\n"+spec))
	for name, steps := range map[string][]Step{
		"a file before the words": Script(read, User("Implement all of @spec.md")),
		"a file after them":       Script(User("Go."), Say("Done."), User("Implement all of @spec.md"), read),
		"selected lines":          Script(User("<ide_selection>"+spec+"</ide_selection>"), User("Tidy this.")),
	} {
		t.Run(name, func(t *testing.T) { staysWhole(t, spec, steps) })
	}
}

func TestAnAttachmentGivesWayOnceItsRequestIsAnswered(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		spec := reminderOf("Result of calling the Read tool:\n" + Prose("spec", 2000) + " THE-END")
		Lacks(s, s.compact(2000, spec, User("Read @spec.md"), Work("a", 2, 50), later()).Text(), Prose("spec", 2000))
	})
}

func TestARowThatTheAgentWroteIsNoRequest(t *testing.T) {
	const mockup = "TU9DS1VQ"
	for name, row := range map[string]Step{
		"a tool's image":         {Role: "user", Text: "Attached image(s) from tool result:", Image: "U0hPVA=="},
		"one with a new caption": {Role: "user", Text: "The browser now shows", Image: "U0hPVA=="},
		"a hook's feedback":      User("Stop hook feedback:\n[check.sh]: the tests still fail"),
		"Codex's hook":           User(`<hook_prompt hook_run_id="1">Run the tests.</hook_prompt>`),
		"a nudge to go on":       User("Continue if you have next steps, or stop and ask."),
		"a nudge to call a tool": User("[ERROR] You did not use a tool in your previous response!"),
	} {
		steps := Script(Step{Role: "user", Text: "Match this mockup.", Image: mockup})
		for i := range 3 {
			steps = Script(steps, Tool("look", "ok", "n", i), row)
		}
		t.Run(name, func(t *testing.T) { staysWhole(t, mockup, steps) })
	}
}

func TestAnApprovedPlanStaysWholeWhileItIsCarriedOut(t *testing.T) {
	plan := "1. Add the column. " + Prose("plan", 400) + " 9. Drop the old table."
	for name, steps := range map[string][]Step{
		"marked in the assistant's words": Script(
			Say("<proposed_plan>\n"+plan+"\n</proposed_plan>"), User("Implement the plan."),
		),
		"in plain words": Script(Say(plan), User("Yes, go ahead.")),
		"and then a nudge": Script(
			Say(plan), User("Yes, go ahead."), Work("b", 1, 9), Say("Step 1 is done."), User("continue"),
		),
		"in a call": Script(Tool("ExitPlanMode", "User has approved your plan.", "plan", plan)),
		"edited by the user": Script(Tool("ExitPlanMode",
			"User has approved your plan.\n\n## Approved Plan (edited by user):\n"+plan, "plan", "A draft.")),
	} {
		t.Run(name, func(t *testing.T) { staysWhole(t, plan, Script(User("Plan it."), Work("a", 2, 50), steps)) })
	}
}

func TestAPlanThatWasRejectedOrReplacedGivesWay(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		propose := func(name, answer string) Step { return Tool("ExitPlanMode", answer, "plan", Prose(name, 400)) }
		out := s.compact(
			2000,
			opening(),
			propose("old", "User has approved your plan."),
			propose(
				"bad",
				"The plan was rejected.",
			),
			propose("new", "User has approved your plan."),
			Work("w", 30, 300),
		)
		Has(s, out.Text(), Prose("new", 400))
		Lacks(s, out.Text(), Prose("old", 400), Prose("bad", 400))
	})
}

func TestOldCopiesOfWhatIsInjectedOnEveryTurnGiveWay(t *testing.T) {
	for name, inject := range map[string]func(state string) Step{
		"a hook's context": func(state string) Step {
			return reminderOf("UserPromptSubmit hook additional context: " + state)
		},
		"Gemini CLI's": func(state string) Step { return User("<hook_context>" + state + "</hook_context>") },
		"one with no fixed opening": func(state string) Step {
			return reminderOf(Prose(state[:8], 9) + " " + state)
		},
		"Goose's": func(state string) Step {
			return User("<turn-context>\n" + state + "</turn-context>")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				steps := Script(opening(), reminderOf("Never push to main."))
				for i := range 30 {
					state := fmt.Sprint("STATE-", i, "; ", Prose(fmt.Sprint(i), 200))
					steps = Script(
						steps,
						Work(fmt.Sprint(i), 1, 50),
						Say("Done."),
						inject(state),
						User(fmt.Sprint("Step ", i)),
					)
				}
				out := s.compact(4000, steps)
				Equal(s, "status", out.Status, events.Pruned)
				Has(s, out.Text(), "STATE-29; "+Prose("29", 200), "Never push to main.")
				Lacks(s, out.Text(), Prose("3", 200))
			})
		})
	}
}

func TestRulesThatOpenAlikeAllStay(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		steps := opening()
		for _, folder := range []string{"a", "b", "c", "d", "e", "f"} {
			rules := "<system-reminder>\nInstructions from: /r/" + folder + "/AGENTS.md\n" + Prose(
				folder,
				300,
			) + "\n</system-reminder>"
			steps = Script(steps, Tool("read", "text\n\n"+rules, "path", folder), Work(folder, 3, 400))
		}
		Has(s, s.compact(4000, steps).Text(), Prose("a", 300), Prose("b", 300), Prose("c", 300), Prose("f", 300))
	})
}

func TestAResultBeforeAPrefillIsStillUnread(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		report := Prose("report", 3000)
		Has(
			s,
			s.compact(4000, opening(), Work("a", 9, 400), Tool("search", report), Say("The answer is")).Text(),
			report,
		)
	})
}

func TestAToolThatIsPlainlyATodoListGetsASnapshot(t *testing.T) {
	const item = "Verify the March totals"
	for name, c := range map[string]struct {
		call   Step
		isList bool
	}{
		"titles": {Tool("SetTodoList", "ok", "todos", []any{Object("title", item, "status", "pending")}), true},
		"flags":  {Tool("update_checklist", "ok", "items", []any{Object("text", item, "done", false)}), true},
		"boxes":  {Tool("update_todo_list", "ok", "todos", "[x] Read\n[-] "+item), true},
		"behind a host": {
			Tool("mcp__plan__write_todos", "ok", "todos", []any{Object("task", item, "state", "open")}), true,
		},
		"any name for the text": {
			Tool("create_todo_list", "ok", "items", []any{Object("label", item, "status", "open")}), true,
		},
		"strings": {Tool("set_todos", "ok", "todos", []any{item}), true},
		"encoded": {
			Tool("set_todos", "ok", "todos", JSON([]any{Object("text", item, "status", "open")})), true,
		},
		"a todo service": {
			Tool("todoist_add_tasks", "ok", "tasks", []any{Object("title", item, "status", "open")}), false,
		},
		"another list": {
			Tool("set_orders", "ok", "orders", []any{Object("title", item, "status", "pending")}), false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				out := s.compact(2000, opening(), c.call, Work("w", 30, 300))
				Equal(s, "it is in the snapshot", strings.Contains(out.snapshot(), item), c.isList)
			})
		})
	}
}
