package draft

import (
	"unicode/utf8"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// MinSaving is the fewest tokens that are worth a result's text.
const MinSaving = 16

// Stub replaces an output with its stub, if that saves anything. Elsewhere, if
// not empty, says where the transcript still has the same content.
func (d *Draft) Stub(b *transcript.Block, elsewhere string) {
	s := d.session
	stub := stubOf(s, b)
	stub.Chars = b.Chars
	stub.Images = int(b.Attachments)
	stub.Note = notes.JoinNotes(elsewhere, d.archive.Block(b))
	text := stub.String()
	if b.Irreplaceable || b.Pinned || tokens.Estimate(text+s.KeptText(b))+MinSaving > d.Now.Tokens(b) {
		return
	}
	d.replace(b, text)
	d.dropInvalidThinking()
}

// stubOf says what an output was, and how its call ended.
func stubOf(s *analysis.Session, b *transcript.Block) notes.Stub {
	const shownBytes = 100
	switch meaning := s.Of(b); {
	case meaning.Call != nil:
		call := meaning.Call
		return notes.Stub{Call: call.Reference() + " " + call.Label(), Outcome: s.Outcome(call).String()}
	case meaning.SharesSkills:
		return notes.Stub{Call: "skill text", Outcome: "removed"}
	case meaning.Outdated:
		return notes.Stub{Call: "instructions", Outcome: "replaced by a later copy"}
	case b.Kind == transcript.Media:
		return notes.Stub{Call: notes.ToolsImage, Outcome: "removed"}
	case toolcall.IsEndNotice(b.Escaped()):
		return notes.Stub{Call: "output", Outcome: toolcall.QuoteNotice(b.Text())}
	}
	return notes.Stub{Call: "output", Outcome: toolcall.Excerpt(string(s.Output(b)), shownBytes)}
}

// Clip keeps an output's start and end, in about size tokens. If that would show too little, it stubs the output.
func (d *Draft) Clip(b *transcript.Block, size int) {
	const minShown, slack = 24, 4
	s := d.session
	text := string(s.Output(b))
	note := d.archive.Block(b)
	if b.Attachments > 0 {
		note = notes.JoinNotes(notes.Count(int(b.Attachments))+" attached parts were removed too", note)
	}
	shown := size - tokens.Estimate(notes.Cut(b.Chars, note)) - tokens.Estimate(s.KeptText(b)) - slack
	// In a message, the two ends could show half of a skill or of a passage, which would pass for the whole.
	mixed := b.Kind == transcript.Text && (s.Of(b).SharesSkills || len(s.PassagesIn(b)) > 0)
	if shown < minShown || text == "" || mixed || b.Irreplaceable || b.Pinned {
		d.Stub(b, "")
		return
	}
	start := tokens.Prefix(text, shown*3/5)
	end := tokens.Suffix(text[len(start):], shown-tokens.Estimate(start))
	cut := utf8.RuneCountInString(text) - utf8.RuneCountInString(start) - utf8.RuneCountInString(end)
	d.replace(b, start+notes.Cut(cut, note)+end)
	d.dropInvalidThinking()
}

// PruneSkill replaces each body of a skill with its marker.
func (d *Draft) PruneSkill(skill *analysis.Skill) {
	for _, body := range skill.Bodies {
		if d.Now.Intact(body) {
			d.replace(body, notes.PrunedSkill(skill.Skill, body.Chars))
		}
	}
	d.dropInvalidThinking()
}

// RetireMarkers rewrites the old markers of a skill that is loaded again, so that they stop asking for it.
func (d *Draft) RetireMarkers(skill *analysis.Skill) {
	for _, marker := range skill.Markers {
		if d.Now.Intact(marker) && skill.Available(d.Now) {
			d.replace(marker, notes.ReloadedSkill(skill.Skill))
		}
	}
	d.dropInvalidThinking()
}

// RemoveReasoning removes a round's reasoning, as far as the provider allows.
func (d *Draft) RemoveReasoning(round int) {
	for _, b := range d.session.Round(round) {
		if b.Kind == transcript.Reasoning && !d.Now.Requires(b) && !d.thinking.needs(b, d.session.HasCall(round)) &&
			!d.session.Hidden(b) {
			d.remove(b)
		}
	}
	d.dropInvalidThinking()
}
