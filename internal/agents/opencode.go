package agents

func init() {
	register(agent{
		name:          "OpenCode",
		skillTools:    []skillTool{{tool: "skill", nameArg: "name"}},
		todoTools:     []todoTool{{tool: "todowrite", listArg: "todos", textKey: "content", idKey: "id"}},
		askTools:      []string{"question"},
		delegateTools: []string{"task"},
	})
}
