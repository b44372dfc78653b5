package analysis

import (
	"bytes"
	"cmp"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// readSystemText reads the system prompt, or a system message that the agent put among the turns.
func (r *reader) readSystemText(b *transcript.Block) {
	s := r.session
	opening := s.Transcript.Opening()
	if opening == nil || b.Row.Index < opening.Index {
		s.HasRule = s.HasRule || bytes.Contains(b.Escaped(), []byte(notes.RuleHeading)) && notes.HasRule(b.Text())
		return
	}
	text := b.Text()
	s.HasRule = s.HasRule || notes.HasRule(text)
	r.skills.addShared(agents.RestoredSkills(text), b)

	if b.Row.Clears() {
		return // a row that is about to clear must not replace a lasting one
	}

	// Such a message stays where it is, unless a later one says the same or replaces it.
	topic := text
	series := agents.SeriesOf(text)
	if segments := agents.Split(text); len(segments) == 1 && segments[0].Kind != agents.Words {
		topic = cmp.Or(segments[0].Topic, text)
		series = segments[0].Series
	}
	if earlier := r.systemTopics[topic]; earlier != nil && !earlier.Pinned {
		s.meanings[earlier.Index].Outdated = true
	}
	r.systemTopics[topic] = b
	retire := func() { s.meanings[b.Index].Outdated = !b.Pinned }
	r.systemCopies = append(r.systemCopies, injected{"system", series, b.Row.Index, b.Tokens(), retire})
}
