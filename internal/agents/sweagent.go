package agents

func init() {
	register(agent{
		name: "SWE-agent and mini-swe-agent",
		framingPrefixes: []string{
			"<returncode>", "<output>", "</output>", "OBSERVATION:", "(Open file:", "(Current directory:", "bash-$",
		},
		exitCodeLabels: []string{"<returncode>"},
	})
}
