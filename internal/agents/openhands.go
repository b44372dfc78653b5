package agents

import "regexp"

func init() {
	register(agent{
		name:        "OpenHands",
		textResults: []textResult{{header: regexp.MustCompile(`^EXECUTION RESULT of \[\w+\]:`)}},
		results: Results{
			Frames:          []string{"[Current working directory", "[Python interpreter"},
			ExitLabels:      []string{"[Command finished with exit code", "[The command completed with exit code"},
			RunningLabels:   []RunningLabel{{Start: "[The command has no new output"}},
			FailureOpenings: []string{"no replacement was performed"},
			Interruptions:   []string{"[the command timed out"},
		},
	})
}
