package agents

func init() {
	register(agent{
		name: "OpenHands",
		framingPrefixes: []string{
			"[Command finished", "[The command completed", "[Current working directory", "[Python interpreter",
		},
		failurePrefixes: []string{"no replacement was performed"},
	})
}
