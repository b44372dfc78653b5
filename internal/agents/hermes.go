package agents

import (
	"regexp"
	"strings"
)

func init() {
	register(agent{
		name:       "Hermes Agent",
		skillTools: []skillTool{{tool: "skill_view", nameArg: "name", fileArg: "file_path"}},
		todoTools: []todoTool{
			{tool: "todo", style: echoedList, listArg: "todos", textKey: "content", idKey: "id"},
			{tool: "todo_list", style: echoedList, listArg: "todos", textKey: "content", idKey: "id"},
		},
		askTools:      []string{"clarify"},
		delegateTools: []string{"delegate_task"},
		repeatPhrases: []string{`"content_returned": false`, `"content_returned":false`},
		injections: append(
			notices(
				"[System:", "[IMPORTANT: Background process",
				"You've reached the maximum number of tool-calling iterations",
				"Your previous turn indicated a tool call", "Continue from the compressed conversation context"),
			injection{start: hermesInvoked, kind: SkillText, refine: splitHermesInvocation},
			injection{
				start: "[OUT-OF-BAND USER MESSAGE", end: "[/OUT-OF-BAND USER MESSAGE]",
				kind: MidTurnWords, appended: true,
			},
			injection{start: "[Subdirectory context discovered: ", kind: Instruction, newestWins: true, appended: true},
		),
		textResults:     []textResult{{header: regexp.MustCompile(`^<tool_response>`)}},
		summaryPrefixes: []string{"[CONTEXT COMPACTION"},
		summaryEnds:     []string{"--- END OF CONTEXT SUMMARY"},
		stubPrefixes:    []string{"[Old tool output", "[Duplicate tool output"},
		results: Results{
			pollTools:     []string{"process"},
			EndNotices:    []string{"[IMPORTANT: Background process"},
			Refusals:      []string{"[tool execution skipped", "[tool execution cancelled", "blocked: "},
			Interruptions: []string{"[command interrupted", "[result unavailable"},
		},
	})
}

const hermesInvoked = `[IMPORTANT: The user has invoked the "`

// splitHermesInvocation divides the message of a slash command or a cron job into its skills and the user's words.
func splitHermesInvocation(message Segment) []Segment {
	var names []string
	var words string
	if strings.Contains(firstLine(message.Text), " skill bundle,") {
		header, _, _ := strings.Cut(message.Text, "\n\n[Loaded as part of the ")
		names = strings.Split(between(header+"\n", "\nSkills loaded: ", "\n"), ", ")
		_, words, _ = strings.Cut(header, "\nUser instruction: ")
	} else {
		// A cron job may invoke several skills, one after another.
		for _, part := range strings.Split("\n"+message.Text, "\n"+hermesInvoked)[1:] {
			name, _, _ := strings.Cut(part, `"`)
			names = append(names, name)
		}
		_, words, _ = strings.Cut(message.Text, "alongside the skill invocation: ")
	}
	if names[0] == "" {
		return []Segment{{Kind: Words, Text: message.Text}} // a form that is not known, so it is kept
	}
	for _, name := range names {
		message.Reloads = append(message.Reloads, ReloadCall{"skill_view", []Argument{{"name", name}}})
	}
	if strings.TrimSpace(words) == "" {
		// Invoking the skill is the whole request, so the words that say so are kept.
		words, _, _ = strings.Cut(firstLine(message.Text), ", ")
		words = strings.TrimPrefix(words, "[IMPORTANT: ")
	}
	return []Segment{message, {Kind: Words, Text: words}}
}

// hermesMerged opens a message that holds an older message first, and Hermes's summary after it.
const hermesMerged = "[PRIOR CONTEXT"

// MergedSummary returns where the dividing line of such a message starts, and where the summary does.
// Both are 0 for any other text.
func MergedSummary(text string) (divider, summary int) {
	if !strings.HasPrefix(text, hermesMerged) {
		return 0, 0
	}
	divider = strings.Index(text, "\n[END OF PRIOR CONTEXT") + 1
	if divider == 0 {
		return 0, 0
	}
	return divider, divider + len(firstLine(text[divider:]))
}
