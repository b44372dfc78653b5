package agents

import "regexp"

func init() {
	register(agent{
		name:        "OpenHands",
		textResults: []textResult{{header: regexp.MustCompile(`^EXECUTION RESULT of \[\w+\]:`)}},
		framingPrefixes: []string{
			"[Command finished", "[The command completed", "[Current working directory", "[Python interpreter",
		},
		failurePrefixes: []string{"no replacement was performed"},
	})
}
