package agents

func init() {
	register(agent{
		name:         "LangChain and deepagents",
		todoTools:    []todoTool{{tool: "write_todos", listArg: "todos", textKey: "content"}},
		stubPrefixes: []string{"[cleared]"},
	})
}
