package notes

import "github.com/compactd/compactd/internal/agents"

// RecallAsks starts the line with which an agent asks the gateway to search. The query follows it.
const RecallAsks = agents.RecallTool + ": "

// RecallAnswers starts what takes the place of that line.
const RecallAnswers = "[" + agents.RecallTool + " "

const offerHeading = "## Recall\nNothing was lost:"

// Offer is the handoff's section on how to search what was removed. The zero value offers nothing.
type Offer struct {
	// Tool is the recall tool's name in the agent. Shell is that of its shell, which serves if it has no such tool.
	Tool, Shell string
}

func (o Offer) String() string {
	const what = offerHeading + " all that was removed or pruned can be searched, results and both sides' words too. " +
		"Before you guess at an earlier detail or repeat a call, "
	const query = "\nWORDS are a few words, names or parts of paths that the text holds, " +
		"or the number of a call, such as #14 or #14-22."
	switch {
	case o.Tool != "":
		return what + "call " + o.Tool + ` with {"query": "WORDS"}.` + query
	case o.Shell != "":
		return what + "run this with " + o.Shell + `: echo "` + RecallAsks + `WORDS"` + query
	}
	return ""
}
