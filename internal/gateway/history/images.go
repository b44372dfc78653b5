package history

import (
	"fmt"

	"github.com/compactd/compactd/internal/transcript"
)

// removeImages takes the attachments out of tool results, oldest first, until so many bytes are saved.
// It spares the last round, which the model has not seen yet.
func removeImages(t *transcript.Transcript, excess int) {
	lastRound := t.Rounds[len(t.Rounds)-1].From
	for _, row := range t.Rows[:lastRound] {
		if excess <= 0 {
			return
		}
		for _, b := range row.Blocks {
			if b.Kind != transcript.Result || b.Attachments == 0 {
				continue
			}
			before := len(t.EncodeRow(row))
			const note = "%s\n[%d attached parts were removed, to keep the request within the provider's size limit]"
			t.Replace(b, fmt.Sprintf(note, b.Text(), b.Attachments))
			excess -= before - len(t.EncodeRow(row))
		}
	}
}
