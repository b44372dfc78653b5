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

// keepProposals makes standing replies of the assistant's words that the latest request leans on.
func keepProposals(passages []Passage, room int) {
	for _, i := range slices.Concat(markedPlan(passages), assentedTo(passages, room/4)) {
		passages[i].Source = notes.Reply // unlike a report, it is never shortened
		passages[i].Standing = true
	}
}

// markedPlan returns the place of the newest plan that the assistant marked as one and the user has answered, if any.
func markedPlan(passages []Passage) []int {
	isAnswered := false
	for i, passage := range slices.Backward(passages) {
		if isAnswered && passage.Source.IsAssistants() && agents.ProposesPlan(passage.Text) {
			return []int{i}
		}
		isAnswered = isAnswered || passage.Source == notes.Message
	}
	return nil
}

// assentedTo returns the places of what the assistant said just before a request such as "Yes, go ahead."
// If the user has only said such things as "continue" since, those are the first of them and the last.
func assentedTo(passages []Passage, mostTokens int) (places []int) {
	const longestAssent, longestNudge = 120, 30 // bytes
	assent := ""
	for i, passage := range slices.Backward(passages) {
		switch {
		case passage.Source == notes.Message:
			if len(passage.Text) > longestAssent || len(assent) > longestNudge {
				return places
			}
			assent = passage.Text
		case !passage.Source.IsAssistants() || assent == "":
		default:
			mayPropose := len(passage.Text) > longestAssent || strings.Contains(passage.Text, "?")
			if mayPropose && tokens.Estimate(passage.Text) <= mostTokens {
				places = append(places[:min(len(places), 1)], i)
			}
			if len(assent) > longestNudge {
				return places
			}
			assent = ""
		}
	}
	return places
}
