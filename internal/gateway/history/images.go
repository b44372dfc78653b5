package history

import (
	"fmt"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// Size is how much a prompt holds of each thing that a provider limits. Tokens are uncorrected estimates.
type Size struct {
	Tokens int `msgpack:"tokens"`
	Bytes  int `msgpack:"bytes"`
	// Images counts sounds and documents too.
	Images int `msgpack:"images"`
}

// removeImages takes images out until the excess of bytes and of images is gone: those of tools first, and the
// oldest first. It spares those of the user's latest request, and those that the model has not seen yet.
func removeImages(t *transcript.Transcript, edits *transcript.Overlay, meanings *analysis.Session, excess Size) {
	seen := t.Blocks[:meanings.Round(meanings.OpenRound())[0].Index]
	for _, ofUser := range []bool{false, true} {
		for _, b := range seen {
			if excess.Bytes <= 0 && excess.Images <= 0 {
				return
			}
			meaning := meanings.Of(meanings.Transcript.Blocks[b.Index])
			if b.Media == 0 || meaning.InRequest || (meaning.Class == analysis.UserWords) != ofUser {
				continue
			}
			before := len(edits.EncodeRow(b.Row))
			edits.Replace(b, withoutImages(b))
			if !edits.Intact(b) {
				excess.Bytes -= before - len(edits.EncodeRow(b.Row))
				excess.Images -= int(b.Media)
			}
		}
	}
}

func withoutImages(b *transcript.Block) string {
	const text = "[%d attached parts were removed, to keep the request within the provider's size limit]"
	note := fmt.Sprintf(text, b.Media)
	if b.Kind == transcript.Result {
		return b.Text() + "\n" + note
	}
	return note
}

func (r *Request) analyse(t *transcript.Transcript) *analysis.Session {
	return analysis.New(t, &events.Request{Options: r.Options})
}

func imagesIn(rows []*transcript.Row) (total int) {
	for _, row := range rows {
		for _, b := range row.Blocks {
			total += int(b.Media)
		}
	}
	return total
}
