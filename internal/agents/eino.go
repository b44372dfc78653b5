package agents

func init() {
	register(agent{
		name:       "eino",
		skillTools: []skillTool{{tool: "skill", nameArg: "skill"}},
	})
}
