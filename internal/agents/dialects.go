// Package agents knows the habits of particular agents: how each loads a
// skill, keeps a task list, asks its user, and writes into the user's rows.
package agents

// dialect describes one agent. Supporting another agent is one more entry in the table.
type dialect struct {
	agent  string
	skills []skillTool
	todos  []todoTool
	// asks are tools whose result is the user speaking.
	asks []string
	// userPhrases mark any other result in which the user speaks.
	userPhrases []string
	// delegates are tools whose result is another agent's report.
	delegates []string
	// machineTags and machinePrefixes mark text in a user row that no person wrote.
	machineTags     []string
	machinePrefixes []string
	// instructionPrefixes mark such text that must be kept all the same.
	instructionPrefixes []string
	// summaryPrefixes start a summary written by the agent's own compactor.
	summaryPrefixes []string
}

type skillTool struct {
	tool, nameArg, fileArg string
	// launch starts a result that only announces the skill; the body is the next user text.
	launch string
	// slashTag marks user text that invokes a skill with no call.
	slashTag string
	// builtIn slash commands are no skills.
	builtIn []string
	// restored is in machine text that holds skills again after the agent's own compaction, each under the heading.
	restored, heading string
}

type todoTool struct {
	tool  string
	style todoStyle
	// listArg holds the items; textKey and idKey are members of an item.
	listArg, textKey, idKey string
}

var dialects = []dialect{
	{
		agent:  "Hermes Agent",
		skills: []skillTool{{tool: "skill_view", nameArg: "name", fileArg: "file_path"}},
		todos: []todoTool{
			{tool: "todo", style: echoedList, listArg: "todos", textKey: "content", idKey: "id"},
			{tool: "todo_list", style: echoedList, listArg: "todos", textKey: "content", idKey: "id"},
		},
		asks:            []string{"clarify"},
		delegates:       []string{"delegate_task"},
		machinePrefixes: []string{"[System:", "[IMPORTANT: Background process"},
		summaryPrefixes: []string{"[CONTEXT COMPACTION"},
	},
	{
		agent: "Claude Code",
		skills: []skillTool{{
			tool: "Skill", nameArg: "skill", launch: "Launching skill", slashTag: "command-name",
			builtIn:  []string{"clear", "compact", "config", "context", "cost", "exit", "help", "login", "mcp", "model", "permissions", "resume", "status"},
			restored: "The following skills were invoked", heading: "### Skill: ",
		}},
		userPhrases: []string{"To tell you how to proceed, the user said"},
		todos: []todoTool{
			{tool: "TodoWrite", listArg: "todos", textKey: "content", idKey: "id"},
			{tool: "TaskCreate", style: createsItem, textKey: "subject"},
			{tool: "TaskUpdate", style: updatesItem, textKey: "subject", idKey: "taskId"},
		},
		asks:      []string{"AskUserQuestion"},
		delegates: []string{"Task", "Agent", "TaskOutput"},
		machineTags: []string{
			"system-reminder", "local-command-stdout", "local-command-stderr", "local-command-caveat", "bash-input", "bash-stdout", "bash-stderr",
			"task-notification", "ide_opened_file", "ide_selection", "ide_diagnostics",
		},
		machinePrefixes: []string{"[Request interrupted", "Caveat: The messages below were generated"},
		summaryPrefixes: []string{"This session is being continued from a previous conversation"},
	},
	{
		// Its TodoWrite is Claude Code's with the list as numbered lines, and its Skill returns the body.
		agent: "Droid",
		asks:  []string{"AskUser"},
	},
	{
		agent:     "OpenCode and eino",
		skills:    []skillTool{{tool: "skill", nameArg: "name"}, {tool: "skill", nameArg: "skill"}},
		todos:     []todoTool{{tool: "todowrite", listArg: "todos", textKey: "content", idKey: "id"}},
		asks:      []string{"question"},
		delegates: []string{"task"},
	},
	{
		agent:  "Gemini CLI",
		skills: []skillTool{{tool: "activate_skill", nameArg: "name"}},
		asks:   []string{"ask_user"},
	},
	{
		// These three load a skill by reading its SKILL.md, which is recognised for any agent.
		agent: "Codex, pi and deepagents",
		todos: []todoTool{
			{tool: "update_plan", listArg: "plan", textKey: "step"},
			{tool: "write_todos", listArg: "todos", textKey: "content"},
		},
		asks:                []string{"request_user_input"},
		delegates:           []string{"spawn_agent", "wait_agent", "close_agent"},
		machineTags:         []string{"environment_context", "subagent_notification", "turn_aborted", "user_shell_command"},
		instructionPrefixes: []string{"# AGENTS.md instructions", "<user_instructions>", "Another language model started to solve this problem"},
	},
}

// find returns the first entry of any dialect's list that matches.
func find[T any](list func(*dialect) []T, matches func(T) bool) (T, bool) {
	for i := range dialects {
		for _, entry := range list(&dialects[i]) {
			if matches(entry) {
				return entry, true
			}
		}
	}
	var none T
	return none, false
}
