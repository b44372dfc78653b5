package draft

import (
	"unicode/utf8"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// MinSaving is the fewest tokens that are worth a result's text.
const MinSaving = 16

// Stub replaces an output with its stub, if that saves anything. Elsewhere, if
// not empty, says where the transcript still has the same content.
func (d *Draft) Stub(b *transcript.Block, elsewhere string) {
	s := d.session
	stub := notes.Stub{Chars: b.Chars, Images: int(b.Attachments), Note: notes.JoinNotes(elsewhere, d.archive.Block(b))}
	if call := s.Of(b).Call; call != nil {
		stub.Call = call.Label()
		stub.Outcome = s.Outcome(call).Text
	} else {
		stub.Call = "output"
		stub.Outcome = notes.ExcerptBytes(s.Text(b), 100)
	}
	text := stub.String()
	if tokens.Estimate(text)+MinSaving > b.Tokens() {
		return
	}
	if elsewhere == "" {
		d.reserve(record.RoomForNames(b))
	}
	d.replace(b, text)
	d.dropInvalidThinking()
}

// Clip keeps an output's start and end, in about size tokens. If that would show too little, it stubs the output.
func (d *Draft) Clip(b *transcript.Block, size int) {
	const minShown, slack = 24, 4
	text := b.Text()
	note := d.archive.Block(b)
	if b.Attachments > 0 {
		note = notes.JoinNotes(notes.Count(int(b.Attachments))+" attached parts were removed too", note)
	}
	shown := size - tokens.Estimate(notes.Cut(b.Chars, note)) - slack
	if shown < minShown || text == "" {
		d.Stub(b, "")
		return
	}
	start := tokens.Prefix(text, shown*3/5)
	end := tokens.Suffix(text[len(start):], shown-tokens.Estimate(start))
	cut := b.Chars - utf8.RuneCountInString(start) - utf8.RuneCountInString(end)
	d.replace(b, start+notes.Cut(cut, note)+end)
	d.dropInvalidThinking()
}

// PruneSkill replaces each body of a skill with its marker.
func (d *Draft) PruneSkill(skill *analysis.Skill) {
	for _, body := range skill.Bodies {
		if body.Intact() {
			d.replace(body, notes.PrunedSkill(skill.Skill, body.Chars))
		}
	}
	d.dropInvalidThinking()
}

// RemoveReasoning removes a round's reasoning, as far as the provider allows.
func (d *Draft) RemoveReasoning(round int) {
	for _, b := range d.session.Round(round) {
		if b.Kind == transcript.Reasoning && !b.Required && !d.thinking.mustKeep(b) && !d.session.Hidden(b) {
			d.remove(b)
		}
	}
	d.dropInvalidThinking()
}
