package pipeline

import (
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

// explain credits a phase with the blocks that it changed, for a request that asks what happened to each.
func (j *job) explain(phase string) {
	if !j.request.Options.Explain || j.survey == nil {
		return
	}
	if j.result.Blocks == nil {
		for _, b := range j.t.Blocks {
			const excerptBytes = 160
			block := events.Block{Message: b.Row.Index + 1, Kind: j.kindOf(b), TokensBefore: b.OriginalTokens, TokensAfter: b.Tokens(), Excerpt: excerpt(j.text(b), excerptBytes)}
			if j.hidden(b) {
				block.TokensBefore = 0
			} else if block.TokensAfter != block.TokensBefore {
				block.Phase = "handoff" // an earlier one was lifted out of it
			}
			if c := j.items[b.Index].call; c != nil {
				block.Tool = c.block.Tool
			}
			j.result.Blocks = append(j.result.Blocks, block)
		}
	}
	for i, b := range j.t.Blocks {
		if block := &j.result.Blocks[i]; block.TokensAfter != b.Tokens() {
			block.TokensAfter, block.Phase = b.Tokens(), phase
		}
	}
}

func (j *job) kindOf(b *transcript.Block) string {
	switch it := j.items[b.Index]; {
	case it.skill != nil:
		return "skill"
	case it.class == words, it.class == answer:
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
