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
		skillTools: []skillTool{{
			tool:         "Skill",
			nameArg:      "skill",
			launchPrefix: "Launching skill",
			slash: slashCommands{
				prefix:      "<command-",
				nameTag:     "<command-name>",
				skillPrefix: "<command-message>",
				bodyPrefix:  "Base directory for this skill",
			},
			cancelPhrases:   []string{"<local-command-", "[Request interrupted"},
			restoredPhrase:  "The following skills were invoked",
			restoredHeading: "### Skill: ",
		}},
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
			wholeNotices("Stop hook feedback:", "Stop hook blocking error", "SubagentStop hook feedback:",
				"TeammateIdle hook feedback:", "TaskCompleted hook feedback:"),
			[]injection{
				{start: claudeMidTurn, kind: MidTurnWords},
				{start: "<total_tokens>", end: "</total_tokens>", kind: Instruction, newestWins: true},
				{start: reminderStart, end: "</system-reminder>", kind: Instruction, appended: true,
					refine: readReminder},
			},
		),
		summaryPrefixes: []string{"This session is being continued from a previous conversation"},
		stubPrefixes:    []string{"[Old tool result"},
		results:         claudeCodeResults,
	})
}

var claudeCodeResults = Results{
	flaggingTools: []string{"Bash"},
	pollTools:     []string{"BashOutput", "TaskOutput", "KillShell", "KillBash", "TaskStop"},
	Frames:        []string{"(Bash completed with no output)", "Shell cwd was reset", "<persisted-output>"},
	ExitLabels:    []string{"Exit code", "<exit_code>"},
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
