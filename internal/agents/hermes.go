package agents

func init() {
	register(agent{
		name:       "Hermes Agent",
		skillTools: []skillTool{{tool: "skill_view", nameArg: "name", fileArg: "file_path"}},
		todoTools: []todoTool{
			{tool: "todo", style: echoedList, listArg: "todos", textKey: "content", idKey: "id"},
			{tool: "todo_list", style: echoedList, listArg: "todos", textKey: "content", idKey: "id"},
		},
		askTools:        []string{"clarify"},
		delegateTools:   []string{"delegate_task"},
		machinePrefixes: []string{"[System:", "[IMPORTANT: Background process"},
		summaryPrefixes: []string{"[CONTEXT COMPACTION"},
		summaryEnds:     []string{"--- END OF CONTEXT SUMMARY"},
		stubPrefixes:    []string{"[Old tool output", "[Duplicate tool output"},
	})
}
