package record

import (
	"slices"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// mostNotes bounds the agent's own notes, since an old one has most often been acted on.
const mostNotes = 8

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
