package analysis

import (
	"bytes"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

func (r *reader) readSystemText(b *transcript.Block) {
	if bytes.Contains(b.Escaped(), []byte(notes.RuleHeading)) && notes.HasRule(b.Text()) {
		r.session.HasRule = true
	}
}

// readAssistantText looks for a summary, which an agent may put in whichever role keeps the turns alternating.
func (r *reader) readAssistantText(b *transcript.Block) {
	r.skills.stopAwaiting()
	const searched = 40
	head := b.Escaped()[:min(len(b.Escaped()), searched)]
	if !r.session.Hidden(b) && bytes.Contains(head, []byte(notes.SummaryCue)) {
		r.liftHandoffs(b, b.Text())
	}
}

func (r *reader) readUserText(b *transcript.Block) {
	text := b.Text()
	var trailing []notes.Found
	if !r.session.Hidden(b) {
		text = r.liftHandoffs(b, text)
		text, trailing = r.liftSnapshots(b, text)
	}
	if strings.TrimSpace(text) != "" {
		r.classifyUserText(b, text)
	}
	for _, found := range trailing {
		r.todos.readSnapshot(found.Snapshot, b.Row)
	}
}

func (r *reader) classifyUserText(b *transcript.Block, text string) {
	meaning := &r.session.meanings[b.Index]
	author := agents.AuthorOf(text)
	switch {
	case agents.IsCommand(text):
		r.skills.readCommand(b, text)
	case author == agents.Instructions:
	case author == agents.Machine:
		meaning.Class = Output
		r.skills.readMachineText(b, text)
	case r.skills.awaitsBody():
		// A slash command is a request only if it turns out to have invoked a skill.
		if invokedBy := r.skills.readBody(b, text); invokedBy.Kind == transcript.Text {
			r.readRequest(invokedBy)
		}
	case isStub(r.session, b):
		meaning.Class = Stub
	default:
		r.readRequest(b)
	}
}

// readAttachment takes an image for a request only where a person could have
// sent it alone. After a tool's result it is probably that tool's.
func (r *reader) readAttachment(b *transcript.Block) {
	s := r.session
	s.meanings[b.Index].Class = UserWords
	followsAssistant := b.Row.Index > 0 && s.Transcript.Rows[b.Row.Index-1].Role == transcript.RoleAssistant
	if followsAssistant && !s.Hidden(b) && !b.Row.Answers() {
		s.Request = b.Row
		s.RequestBlock = b.Index
	}
}

// readRequest records words that a person wrote.
func (r *reader) readRequest(b *transcript.Block) {
	s := r.session
	s.meanings[b.Index].Class = UserWords
	if s.Hidden(b) {
		return
	}
	s.Request = b.Row
	s.RequestBlock = b.Index
	s.Said = append(s.Said, b)
	r.todos.readRequest(b.Row)
}
