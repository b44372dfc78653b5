package pipeline

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// How many tokens the summarizer sees of each thing.
const (
	readTokens     = 60   // a file that was read
	excerptTokens  = 300  // any other call or result
	editTokens     = 800  // the changed lines of one call
	reportTokens   = 3000 // another agent's report
	tailLineTokens = 90   // one message of the tail
	tailTokens     = 1500 // the whole tail
)

// summaryRequest renders the planned rounds for the summarizer: what was said in full, edits as their
// changed lines, and the two ends of each other call and result. A glimpse of the tail follows.
func summaryRequest(s *analysis.Session, plan summaryPlan) summary.Request {
	request := ordersFor(s, plan)
	request.Previous = s.Previous.Summary
	request.Tail = renderTail(s, plan.cut.Before)
	for _, quote := range s.Previous.Quotes.Items {
		switch {
		case quote.Source.IsUsers():
			request.Turns = append(request.Turns, "[earlier user message] "+quote.Text)
		case !quote.Source.IsInstruction():
			request.Turns = append(request.Turns, "[earlier assistant reply] "+quote.Text)
		}
	}
	for round := range plan.cut.Before {
		var lines []string
		for _, b := range s.Round(round) {
			if text := renderBlock(s, b); text != "" {
				lines = append(lines, text)
			}
			for _, passage := range s.PassagesIn(b) {
				if !b.IsText(transcript.RoleAssistant) { // the assistant's text is already there, whole
					lines = append(lines, renderPassage(passage))
				}
			}
		}
		if len(lines) > 0 {
			request.Turns = append(request.Turns, strings.Join(lines, "\n"))
		}
	}
	return request
}

// ordersFor is a request without the session's text.
func ordersFor(s *analysis.Session, plan summaryPlan) summary.Request {
	return summary.Request{
		Kept:       plan.settled.Headings(),
		HasRequest: s.Request != nil,
		Focus:      s.Options.Focus,
		Budget:     plan.asked(),
	}
}

// summaryNeeded asks the caller for the summary. Its model sees the calls but not
// their numbers, so the question lists the newest of those that did more than read.
func summaryNeeded(s *analysis.Session, plan summaryPlan) *events.SummaryNeeded {
	const longestLabel = 60
	orders := ordersFor(s, plan)
	messages := s.FirstRow(plan.cut.Before)
	size := min(orders.Budget, summary.MaxBudget)
	room := size / 4
	var calls []string
	for _, call := range slices.Backward(s.Calls) {
		if call.Block.Row.Index >= messages || call.OnlyReads() || call.UpdatesTodos {
			continue
		}
		line := call.Reference() + " " + notes.Excerpt(call.Label(), longestLabel)
		if room -= tokens.Estimate(line); room < 0 {
			break
		}
		calls = append(calls, line)
	}
	slices.Reverse(calls)
	return &events.SummaryNeeded{Messages: messages, Question: orders.Question(calls), Tokens: size}
}

func renderPassage(passage analysis.Passage) string {
	if passage.Source.IsInstruction() {
		return "[standing instructions, which are kept beside the summary] " + ends(passage.Text, excerptTokens)
	}
	if passage.Source == notes.ApprovedPlan {
		return "[the plan that the user approved] " + passage.Text
	}
	return "[user] " + passage.Text
}

// renderBlock renders all of a block but its passages.
func renderBlock(s *analysis.Session, b *transcript.Block) string {
	meaning := s.Of(b)
	switch {
	case s.Hidden(b), b.Blank(), b.Row.Role == transcript.RoleSystem,
		b.Kind == transcript.Reasoning, b.Kind == transcript.Anchor:
		return ""
	case meaning.Class == analysis.SkillBody:
		return "[the text of the skill " + meaning.Skill.Name + ", left out]"
	case meaning.Class == analysis.SkillMarker:
		return "[pruned skill] " + b.Text()
	case b.Kind == transcript.Media:
		return "[an image or a document]"
	case b.Kind == transcript.Opaque && meaning.Call != nil && meaning.Call.Block == b:
		return "[run by the provider] " + meaning.Call.Label() + " → " + s.Outcome(meaning.Call).String()
	case b.Kind == transcript.Opaque, meaning.Class.IsUsers(), meaning.Class == analysis.Instructions, meaning.Outdated:
		return ""
	case meaning.SharesSkills && b.Kind == transcript.Text:
		return "[the text of a skill, left out]"
	case b.IsText(transcript.RoleAssistant):
		return "[assistant] " + b.Text()
	case b.Kind == transcript.Call:
		return "[call " + meaning.Call.Reference() + " " + b.Tool + "] " + renderArguments(meaning.Call, b.Text())
	case b.Kind == transcript.Result && meaning.Call != nil && s.Outcome(meaning.Call).IsFailure():
		return "[failed result] " + ends(string(s.Output(b)), excerptTokens)
	case b.Kind == transcript.Result && meaning.Call != nil && s.Outcome(meaning.Call).Ending == toolcall.NotRun:
		return "[result: the call did not run] " + ends(string(s.Output(b)), excerptTokens)
	case b.Kind == transcript.Result, meaning.IsTextResult:
		return "[result] " + ends(string(s.Output(b)), resultTokens(meaning.Call))
	case toolcall.IsEndNotice(s.Text(b)): // it carries the report of the work that has ended
		return "[notice from the agent's software] " + ends(b.Text(), reportTokens)
	}
	return "[notice from the agent's software] " + ends(b.Text(), excerptTokens)
}

// resultTokens is how much of a result the summarizer sees. A report cannot be had again, and a file can.
func resultTokens(call *analysis.Call) int {
	switch {
	case call == nil:
		return excerptTokens
	case call.Effect == toolcall.Delegate:
		return reportTokens
	case call.Effect == toolcall.Read:
		return readTokens
	}
	return excerptTokens
}

// renderTail gives a line to each thing said or done from a round on. Of a long tail it keeps the two ends.
func renderTail(s *analysis.Session, first int) string {
	var lines []string
	for round := first; round < s.Rounds(); round++ {
		for _, b := range s.Round(round) {
			call := s.Of(b).Call
			switch {
			case s.Hidden(b), b.Blank():
			case call != nil && call.Block == b:
				lines = append(lines, "[call] "+call.Label()+" → "+s.Outcome(call).String())
			case b.IsText(transcript.RoleAssistant):
				lines = append(lines, "[assistant] "+ends(b.Text(), tailLineTokens))
			}
			for _, passage := range s.PassagesIn(b) {
				if passage.Source.IsUsers() {
					lines = append(lines, "[user] "+ends(passage.Text, tailLineTokens))
				}
			}
		}
	}
	return ends(strings.Join(lines, "\n"), tailTokens)
}

// ends masks secrets before it cuts, since half a secret is not recognised.
func ends(text string, limit int) string {
	return summary.Ends(secrets.Mask(text), limit)
}
