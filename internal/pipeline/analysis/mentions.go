package analysis

import (
	"path"
	"slices"

	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/transcript"
)

// LastMentions holds, for each identifier that the agent or the user wrote, the
// index of the last block in which they did. The newest come first.
func (s *Session) LastMentions() *identifiers.Index[int] {
	if s.lastMentions != nil {
		return s.lastMentions
	}
	s.lastMentions = &identifiers.Index[int]{}
	for _, b := range slices.Backward(s.Transcript.Blocks) {
		if b.Kind != transcript.Call && !b.IsText(transcript.RoleAssistant) && s.Of(b).Class != UserWords {
			continue
		}
		for word := range identifiers.Words(b.Escaped()) {
			if last := s.lastMentions.Admit(word); last != nil {
				*last = max(*last, b.Index)
			}
		}
	}
	return s.lastMentions
}

// MentionedLater reports whether a later turn mentions an output's file, or an identifier from its start.
func (s *Session) MentionedLater(b *transcript.Block) bool {
	anyMentioned := func(text []byte) bool {
		for name := range identifiers.In(text) {
			if last := s.LastMentions().Find(name); last != nil && *last > b.Index {
				return true
			}
		}
		return false
	}
	if c := s.Of(b).Call; c != nil && len(c.Paths) > 0 {
		return anyMentioned([]byte(c.Paths[0])) || anyMentioned([]byte(path.Base(c.Paths[0])))
	}
	const sampled = 1024
	return anyMentioned(b.Escaped()[:min(len(b.Escaped()), sampled)])
}
