package agents

import "regexp"

func init() {
	register(agent{
		name: "Cline, Roo Code and Kilo Code",
		// The details say which mode is in force.
		injections: []injection{
			{start: "<environment_details>", end: "</environment_details>", kind: Instruction, newestWins: true},
		},
		textResults: []textResult{{
			header:   regexp.MustCompile(`^\[[a-z_]+(?: (?s:.*?))?\] Result:`),
			userTags: []string{"feedback", "answer", "user_message"},
		}},
	})
}
