package pipeline

import (
	"strings"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// excerptTokens is how much of one call or result the summarizer sees.
const excerptTokens = 300

// summaryRequest renders the planned rounds for the summarizer: what was said in
// full, and the two ends of each original call and result.
func summaryRequest(s *analysis.Session, plan summaryPlan) summary.Request {
	request := summary.Request{
		Previous:   s.Previous.Summary,
		HasRequest: s.Request != nil,
		Focus:      s.Options.Focus,
		Budget:     plan.tokens,
	}
	for _, quote := range s.Previous.Quotes.Items {
		if !quote.Source.IsInstruction() {
			request.Turns = append(request.Turns, "[earlier user message] "+quote.Text)
		}
	}
	for round := range plan.cut.Before {
		var lines []string
		for _, b := range s.Round(round) {
			if text := renderBlock(s, b); text != "" {
				lines = append(lines, text)
			}
			for _, passage := range s.PassagesIn(b) {
				lines = append(lines, renderPassage(passage))
			}
		}
		if len(lines) > 0 {
			request.Turns = append(request.Turns, strings.Join(lines, "\n"))
		}
	}
	return request
}

func renderPassage(passage analysis.Passage) string {
	if passage.Source.IsInstruction() {
		return "[standing instructions, which are kept beside the summary] " + ends(passage.Text)
	}
	return "[user] " + passage.Text
}

// renderBlock renders all of a block but its passages.
func renderBlock(s *analysis.Session, b *transcript.Block) string {
	meaning := s.Of(b)
	switch {
	case s.Hidden(b), b.Blank(), b.Row.Role == transcript.RoleSystem:
		return ""
	case b.Kind == transcript.Reasoning, b.Kind == transcript.Anchor:
		return ""
	case meaning.Class == analysis.SkillBody:
		return "[the text of the skill " + meaning.Skill.Name + ", left out]"
	case meaning.Class == analysis.SkillMarker:
		return "[pruned skill] " + b.Text()
	case b.Kind == transcript.Media:
		return "[an image or a document]"
	case b.Kind == transcript.Opaque && meaning.Call != nil && meaning.Call.Block == b:
		return "[run by the provider] " + meaning.Call.Label() + " → " + s.Outcome(meaning.Call).Text
	case b.Kind == transcript.Opaque:
		return ""
	case meaning.Class == analysis.UserWords, meaning.Class == analysis.UserAnswer:
		return ""
	case meaning.Class == analysis.Instructions, meaning.Outdated:
		return ""
	case meaning.SharesSkills && b.Kind == transcript.Text:
		return "[the text of a skill, left out]"
	case b.IsText(transcript.RoleAssistant):
		return "[assistant] " + b.Text()
	case b.Kind == transcript.Call:
		return "[call " + b.Tool + "] " + ends(b.Text())
	case b.Kind == transcript.Result && meaning.Call != nil && s.Outcome(meaning.Call).Ending == toolcall.Failed:
		return "[failed result] " + ends(string(s.Output(b)))
	case b.Kind == transcript.Result && meaning.Call != nil && s.Outcome(meaning.Call).Ending == toolcall.NotRun:
		return "[result: the call did not run] " + ends(string(s.Output(b)))
	case b.Kind == transcript.Result, meaning.IsTextResult:
		return "[result] " + ends(string(s.Output(b)))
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
