package analysis

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// readText reads a message's text, in order with the handoffs and snapshots that were lifted out of it.
func (r *reader) readText(b *transcript.Block) {
	if b.Row.Role == transcript.RoleAssistant {
		r.skills.stopAwaiting()
	}
	text := r.texts[b.Index]
	if text == nil {
		return
	}
	for _, handoff := range text.handoffs {
		r.handoffs = append(r.handoffs, handoff)
		r.skills.readMarkers(handoff.Reloads)
		r.readSnapshots(notes.FindSnapshots(handoff.Snapshot), b.Row)
	}
	r.readSnapshots(text.opening, b.Row)
	if b.Row.Role == transcript.RoleUser && strings.TrimSpace(text.rest) != "" {
		r.classifyUserText(b, text.rest)
	}
	r.readSnapshots(text.trailing, b.Row)
}

func (r *reader) readSnapshots(snapshots []notes.Found, row *transcript.Row) {
	for _, found := range snapshots {
		r.todos.readSnapshot(found.Snapshot, row)
	}
}

func (r *reader) classifyUserText(b *transcript.Block, text string) {
	if r.readTextResult(b, text) {
		return
	}
	meaning := &r.session.meanings[b.Index]
	kept, wasStubbed := notes.CutStub(text)
	segments := agents.Split(kept)
	switch {
	case agents.IsCommand(text):
		meaning.Class = UserWords
		r.addPassage(b, agents.Segment{Kind: agents.Words, Text: text})
		r.skills.readCommand(b, text)
	case r.skills.awaitsBody(text) && (wasStubbed || segments[0].Kind == agents.Words):
		// A slash command is a request only if it turns out to have invoked a skill.
		if command := r.skills.readBody(b, text); command.Kind == transcript.Text {
			r.readRequest(command)
		}
	case len(segments) == 0:
		meaning.Class = Stub
	default:
		meaning.Class = classOf(segments)
		r.readSegments(b, segments)
	}
}

// classOf says how the phases may treat a text that has these segments.
func classOf(segments []agents.Segment) Class {
	has := func(kinds ...agents.Kind) bool {
		return slices.ContainsFunc(segments, func(s agents.Segment) bool { return slices.Contains(kinds, s.Kind) })
	}
	switch {
	case has(agents.SkillText):
		return Output
	case has(agents.Words, agents.MidTurnWords):
		return UserWords
	case has(agents.Notice, agents.Attachment):
		return Output
	}
	return Instructions
}

func (r *reader) readSegments(b *transcript.Block, segments []agents.Segment) {
	for _, segment := range segments {
		r.skills.readSegment(b, segment)
		r.addPassage(b, segment)
		if segment.Kind == agents.Words {
			r.readRequest(b)
		}
		if segment.Kind == agents.Attachment {
			r.session.meanings[b.Index].mayBeAttached = true
		}
	}
}

// readTextResult reports whether user text is a tool's result, from an agent that makes no tool calls.
func (r *reader) readTextResult(b *transcript.Block, text string) bool {
	s := r.session
	if b.Row.Index == 0 || s.Transcript.Rows[b.Row.Index-1].Role != transcript.RoleAssistant {
		return false
	}
	isResult, headerAlone := agents.IsTextResult(text)
	followsHeader := r.resultHeader != nil && r.resultHeader.Row == b.Row && r.resultHeader.Index == b.Index-1
	if !isResult && !followsHeader {
		return false
	}
	if headerAlone {
		r.resultHeader = b
	}
	meaning := &s.meanings[b.Index]
	meaning.Class = Output
	meaning.IsTextResult = true
	if isStub(s, b) {
		meaning.Class = Stub
	}
	r.readSegments(b, agents.WordsInTextResult(text))
	// Where the parts of a message were joined, the agent's injections follow the output.
	for _, segment := range agents.Within(text) {
		if segment.Kind == agents.Instruction {
			r.addPassage(b, segment)
		}
	}
	return true
}

// readRequest records a request that a person wrote.
func (r *reader) readRequest(b *transcript.Block) {
	s := r.session
	if s.Hidden(b) {
		return
	}
	s.Request = b.Row
	s.RequestBlock = b.Index
	s.meanings[b.Index].startsTurn = true
	r.todos.readRequest(b.Row)
}
