package analysis

import (
	"bytes"
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// markRequest marks the latest request and what is attached to it. An agent may send
// the attachments in rows of their own, so the user rows on both sides count too.
func (r *reader) markRequest() {
	s := r.session
	if s.Request == nil {
		return
	}
	rows := s.Transcript.Rows
	isOfMessage := func(at int) bool {
		return at >= s.Transcript.Start && at < len(rows) &&
			(rows[at].Role == transcript.RoleUser || rows[at].Role == transcript.RoleSystem)
	}
	from, to := s.Request.Index, s.Request.Index+1
	for isOfMessage(from - 1) {
		from--
	}
	for isOfMessage(to) {
		to++
	}
	for _, b := range s.Transcript.BlocksOf(transcript.Round{From: from, To: to}) {
		meaning := &s.meanings[b.Index]
		if meaning.mayBeAttached && !meaning.SharesSkills {
			meaning.Class = UserWords
		}
		meaning.InRequest = meaning.Class == UserWords && (meaning.mayBeAttached || b.Row == s.Request)
	}
}

// readMedia tells the images in a user row that a person attached from those that a tool returned.
func (r *reader) readMedia(row *transcript.Row) {
	s := r.session
	if !hasMedia(row) {
		return
	}
	holds := func(matches func(*transcript.Block) bool) bool { return slices.ContainsFunc(row.Blocks, matches) }
	hasWords := holds(func(b *transcript.Block) bool { return s.Of(b).Class.IsUsers() })
	isTools := !hasWords && holds(func(b *transcript.Block) bool { return r.captions[b] || s.Of(b).IsTextResult })
	// With no word from anyone, an image straight after a result is probably that tool's.
	mayBeTools := isTools || !hasWords && followsResult(s.Transcript, row)
	followsAssistant := row.Index > 0 && s.Transcript.Rows[row.Index-1].Role == transcript.RoleAssistant
	for _, b := range row.Blocks {
		if b.Kind != transcript.Media {
			continue
		}
		meaning := &s.meanings[b.Index]
		meaning.mayBeAttached = !isTools
		if mayBeTools {
			meaning.Class = Output
			continue
		}
		meaning.Class = UserWords
		if followsAssistant && !row.Answers() && !s.Hidden(b) {
			s.Request = row
			s.RequestBlock = max(s.RequestBlock, b.Index)
			meaning.startsTurn = true
		}
	}
}

// wasToolsImage reports whether a block is the stub of an image that an earlier compaction took for a tool's.
func wasToolsImage(b *transcript.Block) bool {
	return b.Kind == transcript.Text && bytes.HasPrefix(b.Escaped().Inner(), []byte(notes.StubPrefix+notes.ToolsImage))
}

func hasMedia(row *transcript.Row) bool {
	return slices.ContainsFunc(row.Blocks, func(b *transcript.Block) bool { return b.Kind == transcript.Media })
}

// followsResult reports whether the model has not spoken between a tool's result and the row.
func followsResult(t *transcript.Transcript, row *transcript.Row) bool {
	return row.Answers() || row.Index > 0 && t.Rows[row.Index-1].Answers()
}

// findCaptions finds the texts with which the agent introduces a tool's image. It knows one by its
// wording, or by its coming again and again between a result and an image.
func findCaptions(t *transcript.Transcript) map[*transcript.Block]bool {
	const leastCaptions = 3
	captions := map[*transcript.Block]bool{}
	bySeries := map[string][]*transcript.Block{}
	for _, row := range t.Rows {
		if row.Role != transcript.RoleUser || !hasMedia(row) && !slices.ContainsFunc(row.Blocks, wasToolsImage) {
			continue
		}
		for _, b := range row.Blocks {
			if b.Kind != transcript.Text || wasToolsImage(b) {
				continue
			}
			switch text := b.Text(); {
			case agents.IsCaption(text):
				captions[b] = true
			case agents.MayBeCaption(text) && followsResult(t, row):
				series := agents.SeriesOf(text)
				bySeries[series] = append(bySeries[series], b)
			}
		}
	}
	for _, texts := range bySeries {
		for _, b := range texts {
			captions[b] = len(texts) >= leastCaptions
		}
	}
	return captions
}
