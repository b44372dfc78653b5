package agents

import "regexp"

func init() {
	register(agent{
		name:        "OpenHands",
		textResults: []textResult{{header: regexp.MustCompile(`^EXECUTION RESULT of \[\w+\]:`)}},
		results:     openHandsResults,
	})
}

var openHandsResults = results{
	frames:          []string{"[Current working directory", "[Python interpreter"},
	exitLabels:      []string{"[Command finished with exit code", "[The command completed with exit code"},
	runningLabels:   []RunningLabel{{Start: "[The command has no new output"}},
	failureOpenings: []string{"no replacement was performed"},
	interruptions:   []string{"[the command timed out"},
}
