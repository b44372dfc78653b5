package analysis

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// planTopic makes each approved plan replace the one before it.
const planTopic = "plan"

// readPlan makes a passage of a plan that a result approves. It reports whether the plan stands in that result.
func (r *reader) readPlan(call *Call, result *transcript.Block) (inResult bool) {
	plan, inResult := agents.ApprovedPlan(rawjson.Trim(call.Block.AppendText(nil)), result.Text())
	if plan == "" || r.session.Hidden(result) {
		return false
	}
	passage := passageOfQuote(notes.Quote{Source: notes.ApprovedPlan, Text: plan})
	passage.Block = call.Block
	if inResult {
		passage.Block = result
	}
	r.passages = append(r.passages, passage)
	return inResult
}

// keepProposals makes standing replies of the assistant's words that a request leans on: its newest
// marked plan that the user has answered, and whatever it said just before a request such as "Yes, go ahead."
func keepProposals(passages []Passage, threshold int) {
	const longestAssent = 120 // bytes
	request := len(passages) - 1
	for request >= 0 && passages[request].Source != notes.Message {
		request--
	}
	if request < 0 {
		return
	}
	mayBeAssent := len(passages[request].Text) <= longestAssent
	for i, passage := range slices.Backward(passages[:request]) {
		if passage.Source.IsInstruction() {
			continue
		}
		isPlan := agents.ProposesPlan(passage.Text)
		mayPropose := len(passage.Text) > longestAssent || strings.Contains(passage.Text, "?")
		isAssentedTo := mayBeAssent && mayPropose && tokens.Estimate(passage.Text) <= threshold/4
		mayBeAssent = false
		if passage.Source.IsAssistants() && (isPlan || isAssentedTo) {
			passages[i].Source = notes.Reply // unlike a report, it is never shortened
			passages[i].Standing = true
			if isPlan {
				return
			}
		}
	}
}
