package agents

func init() {
	register(agent{
		name:       "Gemini CLI",
		skillTools: []skillTool{{tool: "activate_skill", nameArg: "name"}},
		askTools:   []string{"ask_user"},
	})
}
