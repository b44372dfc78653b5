package agents

import (
	"slices"
	"strings"
)

func init() {
	register(agent{
		name: "Claude Code",
		summaryRequests: []string{
			"create a detailed summary of the conversation", "create a detailed summary of this conversation",
		},
		skillTools: []skillTool{claudeSkillTool},
		todoTools: []todoTool{
			{tool: "TodoWrite", listArg: "todos", textKey: "content", idKey: "id"},
			{tool: "TaskCreate", style: createsItem, textKey: "subject"},
			{tool: "TaskUpdate", style: updatesItem, textKey: "subject", idKey: "taskId"},
		},
		askTools:      []string{"AskUserQuestion"},
		delegateTools: []string{"Task", "Agent", "TaskOutput"},
		userPhrases:   []string{"To tell you how to proceed, the user said", "The user provided the following reason"},
		repeatPhrases: []string{"is already loaded above", "unchanged since last read", "unchanged since your last"},
		injections: slices.Concat(
			elements(Notice,
				"local-command-stdout", "local-command-stderr", "local-command-caveat",
				"bash-input", "bash-stdout", "bash-stderr", "task-notification",
				"ide_opened_file", "ide_diagnostics"),
			elements(Attachment, "ide_selection"),
			notices("[Request interrupted", "Caveat: The messages below were generated", "(Re-invocation of /",
				"Output token limit hit", "Your response was cut off because", "Your tool call was malformed",
				"The previous response failed to produce", "Claude Code restarted in the middle"),
			[]injection{
				{start: "Stop hook feedback:", kind: Notice},
				{start: "Stop hook blocking error", kind: Notice},
				{start: "SubagentStop hook feedback:", kind: Notice},
				{start: "TeammateIdle hook feedback:", kind: Notice},
				{start: "TaskCompleted hook feedback:", kind: Notice},
				{start: claudeMidTurn, kind: MidTurnWords},
				{start: "<total_tokens>", end: "</total_tokens>", kind: Instruction, newestWins: true},
				{start: reminderStart, end: "</system-reminder>", kind: Instruction, appended: true,
					refine: readReminder},
			},
		),
		summaryPrefixes: []string{"This session is being continued from a previous conversation"},
		stubPrefixes:    []string{"[Old tool result"},
		results: Results{
			pollTools:  []string{"BashOutput", "TaskOutput", "KillShell", "KillBash", "TaskStop"},
			Frames:     []string{"(Bash completed with no output)", "Shell cwd was reset", "<persisted-output>"},
			ExitLabels: []string{"Exit code", "<exit_code>"},
			RunningLabels: []RunningLabel{
				{"Command running in background", "ID: ", "background id"},
				{"Command did not complete within", "ID: ", "background id"},
				{"Command was manually backgrounded", "ID: ", "background id"},
				{"Async agent launched", "agentId: ", "agent id"},
				{Start: "<status>running"},
			},
			EndNotices:      []string{"<task-notification>"},
			FailureOpenings: []string{"<tool_use_error>", "file does not exist"},
			Refusals: []string{
				"the user doesn't want to proceed",
				"the user doesn't want to take this action",
				"claude requested permissions to",
				"permission to use ",
				"permission for this action",
				"while in plan mode",
				"no such tool available",
				"sibling tool call errored",
				"cancelled: parallel tool call",
				"this command requires approval",
			},
			Interruptions: []string{
				"[request interrupted", "interrupted by user", "<error>command was aborted",
				"command timed out",
			},
		},
	})
}

const (
	reminderStart = "<system-reminder>"
	claudeMidTurn = "The user sent a new message while you were working"
)

// disposableReminders are phrases in the first line of a reminder that is true only for a moment.
var disposableReminders = []string{
	"<total_tokens>", "[SYSTEM NOTIFICATION", "<task-notification>", "<new-diagnostics>",
	"tools haven't been used recently", "tool hasn't been used recently", "your todo list is currently empty",
	"Your todo list has changed", "The user hasn't heard from you",
	"changed on disk since", "was modified, either by", "was read or changed before",
	"The user opened the file", "The following skills were invoked",
}

// attachingReminders are phrases in the first line of a reminder that holds what the user attached.
var attachingReminders = []string{"Called the ", "Result of calling the", "The user selected the lines"}

// readReminder tells the kinds of reminder apart. One that it does not know stays an instruction.
func readReminder(reminder Segment) []Segment {
	body := strings.TrimSpace(strings.TrimPrefix(reminder.Text, reminderStart))
	opening := firstLine(body)
	switch {
	case hasAnyPrefix(opening, []string{claudeMidTurn, "The user sent the following message"}):
		reminder.Kind = MidTurnWords
	case hasAnyPrefix(opening, attachingReminders):
		reminder.Kind = Attachment
	case containsAny(opening, disposableReminders), holdsOnlyGitStatus(body):
		reminder.Kind = Notice
	case hasAnyPrefix(opening, []string{"Plan mode is active", "## Exited Plan Mode"}):
		reminder.Topic = "plan mode"
	case strings.HasPrefix(opening, "Today's date"):
		reminder.Topic = "date"
	case strings.HasPrefix(opening, "Contents of ") && strings.Count(body, "Contents of ") == 1:
		reminder.Topic = opening // a newer copy of the same rules file
	}
	if reminder.Topic != reminder.Text {
		reminder.Series = ""
	}
	return []Segment{reminder}
}

// holdsOnlyGitStatus is careful because some versions put CLAUDE.md in the same reminder, under a heading of its own.
func holdsOnlyGitStatus(body string) bool {
	return strings.Contains(body, "\n# gitStatus\n") && strings.Count(body, "\n# ") == 1
}

// Claude Code alone also loads skills with no call: by a slash command, and after its own compaction.
var claudeSkillTool = skillTool{tool: "Skill", nameArg: "skill", launchPrefix: "Launching skill"}

// IsCommand reports whether user text is a slash command of any kind.
func IsCommand(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "<command-") }

// SkillOfCommand returns the skill that a slash command may invoke, whose body would be the next user text.
func SkillOfCommand(text string) (Skill, bool) {
	if !IsCommand(text) {
		return Skill{}, false
	}
	_, name, _ := strings.Cut(text, "<command-name>")
	name, _, _ = strings.Cut(name, "<")
	skill, named := claudeSkillTool.skill(strings.TrimPrefix(strings.TrimSpace(name), "/"), "")
	// A command that opens in any other way may be built in, and be followed by the user's own words.
	if !strings.HasPrefix(strings.TrimSpace(text), "<command-message>") {
		skill.bodyPrefix = "Base directory for this skill"
	}
	return skill, named
}

// CancelsLaunch reports whether machine text means that no announced body will
// come: the command was a built-in one, or the user interrupted.
func CancelsLaunch(text string) bool {
	return containsAny(text, []string{"<local-command-", "[Request interrupted"})
}

// RestoredSkills returns the skills whose bodies Claude Code has put back into machine text.
func RestoredSkills(text string) (skills []Skill) {
	_, restored, _ := strings.Cut(text, "The following skills were invoked")
	for line := range strings.Lines(restored) {
		if name, isHeading := strings.CutPrefix(line, "### Skill: "); isHeading {
			if skill, named := claudeSkillTool.skill(strings.TrimSpace(name), ""); named {
				skills = append(skills, skill)
			}
		}
	}
	return skills
}

// FlagsExitCode reports whether a tool sets the provider's error flag from the exit code, in place of printing that.
func FlagsExitCode(tool string) bool { return tool == "Bash" }
