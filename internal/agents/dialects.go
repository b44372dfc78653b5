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
