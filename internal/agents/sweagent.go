package agents

import "regexp"

func init() {
	register(agent{
		name:        "SWE-agent and mini-swe-agent",
		textResults: []textResult{{header: regexp.MustCompile(`^(?:OBSERVATION:\n|<returncode>-?\d+</returncode>)`)}},
		framingPrefixes: []string{
			"<returncode>", "<output>", "</output>", "OBSERVATION:", "(Open file:", "(Current directory:", "bash-$",
		},
		exitCodeLabels: []string{"<returncode>"},
	})
}
