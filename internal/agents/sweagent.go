package agents

import "regexp"

func init() {
	register(agent{
		name:        "SWE-agent and mini-swe-agent",
		textResults: []textResult{{header: regexp.MustCompile(`^(?:OBSERVATION:\n|<returncode>-?\d+</returncode>)`)}},
		results: Results{
			Frames: []string{
				"</output>", "(Open file:", "(Current directory:", "bash-$",
				"Your command ran successfully and did not",
			},
			OutputLabels: []string{"<output>", "OBSERVATION:"},
			ExitLabels:   []string{"<returncode>"},
		},
	})
}
