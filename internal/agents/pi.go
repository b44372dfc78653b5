package agents

func init() {
	register(agent{
		name:            "pi",
		framingPrefixes: []string{"Command exited"},
	})
}
