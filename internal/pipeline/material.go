package pipeline

import (
	"strings"

	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// excerptTokens is how much of one call or result the summarizer sees.
const excerptTokens = 300

// material renders the planned turns for the summarizer: what was said in
// full, and the two ends of each original call and result.
func (j *job) material(plan summaryPlan) summary.Request {
	m := summary.Request{Previous: j.previous.Summary, HasRequest: j.latest != nil, Focus: j.request.Options.Focus, Budget: plan.budget}
	if len(j.previous.Quotes) > 0 {
		m.Turns = append(m.Turns, "[earlier user messages]\n"+strings.Join(j.previous.Quotes, "\n\n"))
	}
	for i := range plan.cut {
		var turn []string
		for _, b := range j.group(i) {
			if text := j.render(b); text != "" {
				turn = append(turn, text)
			}
		}
		if len(turn) > 0 {
			m.Turns = append(m.Turns, strings.Join(turn, "\n"))
		}
	}
	return m
}

func (j *job) render(b *transcript.Block) string {
	it := j.items[b.Index]
	switch {
	case j.hidden(b), b.Blank(), b.Row.Role == transcript.RoleSystem, b.Kind == transcript.Reasoning, b.Kind == transcript.Anchor:
		return ""
	case it.class == skillBody:
		return "[the text of the skill " + it.skill.Name + ", left out]"
	case it.class == skillMarker:
		return "[pruned skill] " + b.Text()
	case b.Kind == transcript.Media:
		return "[an image or a document]"
	case b.Kind == transcript.Opaque:
		return "[a step run by the provider]"
	case it.class == 0 && b.IsText(transcript.RoleUser):
		return "[standing instructions] " + b.Text()
	case it.class == words, it.class == answer:
		return "[user] " + b.Text()
	case b.IsText(transcript.RoleAssistant):
		return "[assistant] " + b.Text()
	case b.Kind == transcript.Call:
		return "[call " + b.Tool + "] " + ends(b.Text())
	case b.Kind == transcript.Result && it.call != nil && j.outcomeOf(it.call).failed:
		return "[failed result] " + ends(b.Text())
	case b.Kind == transcript.Result:
		return "[result] " + ends(b.Text())
	}
	return "[notice from the agent's software] " + ends(b.Text())
}

func ends(text string) string {
	start := tokens.Prefix(text, excerptTokens*2/3)
	end := tokens.Suffix(text[len(start):], excerptTokens/3)
	if len(start)+len(end) == len(text) {
		return text
	}
	return start + "\n[…]\n" + end
}
