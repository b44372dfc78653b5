package verify

import (
	"fmt"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// checkPassages requires every instruction in force, and all of the conversation
// that a summary does not stand for, to be in the output word for word.
func checkPassages(input, output *analysis.Session, allowed Allowed) error {
	// Nearly always the output has the same passage. Otherwise it was joined to other text.
	whole := make(map[string]bool, len(output.Passages))
	for _, passage := range output.Passages {
		whole[passage.Text] = true
	}
	var joined, rest string
	for _, passage := range input.Passages {
		mayBeOmitted := allowed.Summary && !passage.Source.IsInstruction() && allowed.Omitted(passage)
		if mayBeOmitted || passage.Source == notes.Report || whole[passage.Text] {
			continue
		}
		if joined == "" {
			joined = keptText(output)
			rest = joined
		}
		// Passages mostly keep their order, so a search from the last one found takes linear time in all.
		if _, after, found := strings.Cut(rest, passage.Text); found {
			rest = after
			continue
		}
		if !strings.Contains(joined, passage.Text) && !strings.Contains(joined, notes.IndentFrames(passage.Text)) {
			return fmt.Errorf("it lost an instruction or the words of a conversation from %s", placeOf(passage))
		}
	}
	return nil
}

// keptText joins all of a transcript's text that can hold a passage.
func keptText(s *analysis.Session) string {
	var text strings.Builder
	for _, quote := range s.Previous.Quotes.Items {
		text.WriteString(quote.Text + "\n")
	}
	for _, b := range s.Transcript.Blocks {
		if b.Kind == transcript.Text || b.Kind == transcript.Result {
			text.Write(s.Text(b))
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func placeOf(passage analysis.Passage) string {
	if passage.Block == nil {
		return "the earlier handoff"
	}
	return fmt.Sprint("message ", passage.Block.Row.Index+1)
}
