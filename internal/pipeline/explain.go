package pipeline

import (
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// explain credits a phase with the blocks whose size has changed since the last one.
func explain(s *analysis.Session, now *transcript.View, explained []events.Block, phase string) []events.Block {
	if explained == nil {
		explained = make([]events.Block, 0, len(s.Transcript.Blocks))
		for _, b := range s.Transcript.Blocks {
			explained = append(explained, describeBlock(s, b))
		}
	}
	for i, b := range s.Transcript.Blocks {
		if block := &explained[i]; block.TokensAfter != now.Tokens(b) {
			block.TokensAfter = now.Tokens(b)
			block.Phase = phase
		}
	}
	return explained
}

// addExcerpts comes last, so that the excerpts are not in memory while the output is read back.
func addExcerpts(s *analysis.Session, explained []events.Block) {
	const excerptBytes = 160
	for i := range explained {
		explained[i].Excerpt = notes.Excerpt(s.Transcript.Blocks[i].Text(), excerptBytes)
	}
}

func describeBlock(s *analysis.Session, b *transcript.Block) events.Block {
	block := events.Block{
		Message:      b.Row.Index + 1,
		Kind:         kindOf(b, s.Of(b)),
		TokensBefore: b.OriginalTokens,
		TokensAfter:  b.Tokens(),
	}
	if !s.Transcript.Shows(b) {
		block.TokensBefore = 0
	} else if block.TokensAfter != block.TokensBefore {
		block.Phase = "handoff" // an earlier one was lifted out of it
	}
	if call := s.Of(b).Call; call != nil {
		block.Tool = call.Block.Tool
	}
	return block
}

func kindOf(b *transcript.Block, meaning analysis.Meaning) string {
	switch {
	case meaning.Skill != nil:
		return "skill"
	case meaning.Class.IsUsers():
		return "user"
	case b.Row.Role == transcript.RoleSystem:
		return "system"
	case b.IsText(transcript.RoleAssistant):
		return "assistant"
	case b.Kind == transcript.Call, b.Kind == transcript.Result, b.Kind == transcript.Reasoning:
		return b.Kind.String()
	}
	return "other"
}
