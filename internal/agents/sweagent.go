package agents

import "regexp"

func init() {
	register(agent{
		name:        "SWE-agent and mini-swe-agent",
		textResults: []textResult{{header: regexp.MustCompile(`^(?:OBSERVATION:\n|<returncode>-?\d+</returncode>)`)}},
		results:     sweAgentResults,
	})
}

var sweAgentResults = results{
	frames: []string{
		"</output>", "(Open file:", "(Current directory:", "bash-$", "Your command ran successfully and did not",
	},
	outputLabels: []string{"<output>", "OBSERVATION:"},
	exitLabels:   []string{"<returncode>"},
}
