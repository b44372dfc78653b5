package agents

func init() {
	register(agent{
		name:       "Gemini CLI",
		skillTools: []skillTool{{tool: "activate_skill", nameArg: "name"}},
		todoTools:  []todoTool{{tool: "write_todos", listArg: "todos", textKey: "description"}},
		askTools:   []string{"ask_user"},
	})
}
