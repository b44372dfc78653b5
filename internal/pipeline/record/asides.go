package record

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

const (
	// mostNotes bounds the agent's own notes, since an old one has most often been acted on.
	mostNotes    = 8
	maxNoteBytes = 300
)

// newestAsides returns what the agent found and said beside calls that have left, unless the handoff quotes it.
func newestAsides(s *analysis.Session) map[*transcript.Block]string {
	const shortestFinding = 60
	asides := map[*transcript.Block]string{}
	isCall := func(b *transcript.Block) bool { return b.Kind == transcript.Call }
	for round := s.Rounds() - 1; round >= 0 && len(asides) < mostNotes; round-- {
		if !slices.ContainsFunc(s.Round(round), isCall) {
			continue
		}
		for _, b := range s.Round(round) {
			isGone := b.IsText(transcript.RoleAssistant) && b.Removed() && len(s.PassagesIn(b)) == 0
			if !isGone || len(b.Escaped()) < shortestFinding {
				continue
			}
			if finding := findingIn(b.Text()); len(finding) >= shortestFinding {
				asides[b] = finding
			}
		}
	}
	return asides
}

func (c *collector) addAside(b *transcript.Block, recency float32) {
	if finding := c.asides[b]; finding != "" {
		entry := notes.Entry{Section: notes.Notes, Subject: finding, Recall: c.archive.Rows(b.Row, b.Row)}
		c.ledger.add(entry, worthOf(entry)*recency, b.OriginalTokens)
	}
}

// thoughtEntry turns the entry of a call to a thinking tool into what the thought concludes.
func thoughtEntry(call *analysis.Call, entry notes.Entry) notes.Entry {
	longest := ""
	for _, value := range rawjson.Value(call.Block.Text()).Strings() {
		if len(value) > len(longest) {
			longest = value.Text()
		}
	}
	if finding := findingIn(longest); finding != "" {
		return notes.Entry{Section: notes.Notes, Subject: finding, Recall: entry.Recall}
	}
	return entry
}

// findingIn returns the last run of sentences that state something, and that fits in a note.
// Announcements, questions and exclamations state nothing, and a sentence before a colon needs what follows.
func findingIn(text string) string {
	var run []string
	size := 0
	for _, sentence := range slices.Backward(sentencesOf(secrets.Mask(text))) {
		isOpen := strings.HasSuffix(sentence, ":") || strings.HasSuffix(sentence, "：")
		isEmpty := strings.HasSuffix(sentence, "?") || strings.HasSuffix(sentence, "!") && len(sentence) < 30
		if isEmpty || isOpen && run == nil || toolcall.IsAnnouncement(sentence) {
			if isOpen {
				run = nil // what followed was the announced plan
				size = 0
			}
			if run != nil {
				break
			}
			continue
		}
		size += len(sentence) + 1
		if run != nil && size > maxNoteBytes {
			run = append(run, "…")
			break
		}
		run = append(run, sentence)
	}
	slices.Reverse(run)
	return notes.Excerpt(strings.Join(run, " "), maxNoteBytes+len("… "))
}

// sentencesOf splits prose at the ends of lines and sentences, and leaves out blocks of code.
func sentencesOf(text string) (sentences []string) {
	inCode := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		isFence := strings.HasPrefix(line, "```")
		inCode = inCode != isFence
		if isFence || inCode {
			continue
		}
		start := 0
		for at := 3; at < len(line)-2; at++ { // from 3, since "12." numbers an item
			endsSentence := line[at] == '.' || line[at] == '!' || line[at] == '?'
			if endsSentence && line[at+1] == ' ' && (line[at+2] < 'a' || line[at+2] > 'z') {
				sentences = append(sentences, line[start:at+1])
				start = at + 2
			}
		}
		if start < len(line) {
			sentences = append(sentences, line[start:])
		}
	}
	return sentences
}
