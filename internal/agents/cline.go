package agents

import "regexp"

func init() {
	register(agent{
		name:     "Cline, Roo Code and Kilo Code",
		askTools: []string{"ask_followup_question"},
		userPhrases: []string{
			"The user has provided feedback", "The user provided the following feedback",
			"this operation and provided the following", "The user also provided the following message",
		},
		userOpenings: []string{
			"<user_message>", "<feedback>", `{"status":"denied","feedback"`, `{"status":"approved","feedback"`,
			`{"status":"guidance","feedback"`,
		},
		userEndings: []string{"</user_message>", "</feedback>"},
		// The details say which mode is in force.
		injections: []injection{
			{start: "<environment_details>", end: "</environment_details>", kind: Instruction, newestWins: true},
			{start: "[ERROR] You did not use a tool", kind: Notice},
		},
		textResults: []textResult{{
			header:   regexp.MustCompile(`^\[[a-z_]+(?: (?s:.*?))?\] Result:`),
			userTags: []string{"feedback", "answer", "user_message"},
		}},
	})
}
