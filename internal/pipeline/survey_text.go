package pipeline

import (
	"bytes"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// readAssistantText looks for a summary: Hermes gives it whichever role keeps the turns alternating.
func (s *survey) readAssistantText(b *transcript.Block) {
	s.awaited = nil
	if head := b.Escaped(); !s.hidden(b) && bytes.Contains(head[:min(len(head), 40)], []byte("[CONTEXT ")) {
		s.liftHandoff(b, b.Text())
	}
}

func (s *survey) readUserText(b *transcript.Block) {
	text := b.Text()
	var trailing []notes.Found
	if !s.hidden(b) {
		text, trailing = s.liftSnapshots(b, s.liftHandoff(b, text))
	}
	if strings.TrimSpace(text) != "" {
		s.classifyUserText(b, text)
	}
	for _, found := range trailing {
		s.todos.fromSnapshot(found.Snapshot, b.Row)
	}
}

func (s *survey) classifyUserText(b *transcript.Block, text string) {
	author := agents.AuthorOf(text)
	switch command, isCommand := agents.SlashCommand(text); {
	case isCommand:
		s.awaited = []awaitedBody{{command, b}}
	case author == agents.Instructions, agents.IsCommand(text):
	case author == agents.Machine:
		s.items[b.Index].class = output
		s.stopAwaiting(text)
		s.addShared(agents.RestoredSkills(text), b)
	case s.readSkillBody(b, text):
	case s.isStub(b):
		s.items[b.Index].class = stub
	default:
		s.heard(b)
	}
}

// readAttachment takes an image for a request only where a person could have
// sent it alone; after a tool's result it is probably that tool's.
func (s *survey) readAttachment(b *transcript.Block) {
	s.items[b.Index].class = words
	if row := b.Row; !s.hidden(b) && !row.Answers() && row.Index > 0 && s.t.Rows[row.Index-1].Role == transcript.RoleAssistant {
		s.latest, s.latestBlock = row, b.Index
	}
}

// heard records a real request.
func (s *survey) heard(b *transcript.Block) {
	s.items[b.Index].class = words
	if !s.hidden(b) {
		s.latest, s.latestBlock, s.said = b.Row, b.Index, append(s.said, b)
		s.todos.requested(b.Row)
	}
}

// liftHandoff takes earlier summaries off the front of a text, and returns the rest.
func (s *survey) liftHandoff(b *transcript.Block, text string) string {
	for {
		found, span, ok := notes.FindHandoff(text)
		// A summary is not the newest message of a conversation: that is a person asking about one.
		asked := b.Row.Role == transcript.RoleUser && b.Row.Index == len(s.t.Rows)-1 && (s.latest != nil || s.hadHandoff)
		if !ok || asked && !strings.Contains(text, "\n"+notes.HandoffEnd) {
			return text
		}
		s.t.Trim(b, span.From, span.To)
		text, s.hadHandoff = text[span.To:], true
		s.previous.Summary = strings.TrimSpace(s.previous.Summary + "\n\n" + found.Summary)
		s.previous.Lists.Entries = append(s.previous.Lists.Entries, found.Lists.Entries...)
		s.previous.Lists.LostActions = s.previous.Lists.LostActions || found.Lists.LostActions
		s.previous.Lists.Unlisted += found.Lists.Unlisted
		s.previous.Quotes = append(s.previous.Quotes, found.Quotes...)
		for _, reload := range found.Reloads {
			if marked, ok := s.ownTool.ParseReload(reload); ok {
				s.skill(marked).markedInHandoff = true
			}
		}
		for _, snapshot := range notes.FindSnapshots(found.Snapshot) {
			s.todos.fromSnapshot(snapshot.Snapshot, b.Row)
		}
	}
}

// liftSnapshots takes earlier snapshots out of a text. It returns the rest,
// and the snapshots that came after some of it.
func (s *survey) liftSnapshots(b *transcript.Block, text string) (rest string, trailing []notes.Found) {
	trailing = notes.FindSnapshots(text)
	for _, found := range slices.Backward(trailing) {
		s.t.Trim(b, found.From, found.To)
		text = text[:found.From] + text[found.To:]
	}
	if len(trailing) > 0 && trailing[0].From == 0 {
		s.todos.fromSnapshot(trailing[0].Snapshot, b.Row)
		trailing = trailing[1:]
	}
	return text, trailing
}
