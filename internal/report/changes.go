package report

import (
	"errors"
	"strings"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/transcript"
)

// What a compaction can do to a block.
const (
	kept        = "kept"
	shortened   = "shortened"
	removed     = "removed"
	moved       = "moved to the handoff"
	partlyMoved = "moved in part to the handoff"
	merged      = "merged into the new notes"
)

// shownTokens is how much of a replaced text the page holds.
const shownTokens = 3000

// change is what became of one block.
type change struct {
	client.Block
	Fate string
	// Label, Original and Stub are set for a block that was shortened.
	Label, Original, Stub string
}

// sides are a compaction's input and output, as the pipeline reads them.
type sides struct {
	input, output *analysis.Session
	// handoff is the output's, as the agent reads it, or "".
	handoff string
}

func readSides(before, after []byte, format transcript.Format, options events.Options) (sides, error) {
	input, inputErr := transcript.ParseStored(before, format)
	output, outputErr := transcript.ParseStored(after, format)
	if err := errors.Join(inputErr, outputErr); err != nil {
		return sides{}, err
	}
	input.Measure()
	output.Measure()
	event := &events.Request{Options: options}
	return sides{analysis.New(input, event), analysis.New(output, event), findHandoff(output)}, nil
}

func findHandoff(t *transcript.Transcript) string {
	for _, b := range t.Blocks {
		if !b.IsText(transcript.RoleUser) {
			continue
		}
		text := b.Text()
		if _, span, found := notes.FindHandoff(text); found {
			return strings.TrimSpace(text[span.From:span.To])
		}
	}
	return ""
}

func (s sides) changes(blocks []client.Block) []change {
	quotes := indexQuotes(s.output.Previous.Quotes.Items)
	stubs := s.newTexts(blocks)
	changes := make([]change, len(blocks))
	for i, b := range s.input.Transcript.Blocks {
		c := &changes[i]
		c.Block = blocks[i]
		switch {
		case c.Phase == "":
			c.Fate = kept
		case c.TokensAfter == b.Tokens(): // it lost only the earlier notes that were lifted out of it
			c.Fate = merged
		case c.TokensAfter == 0:
			c.Fate = quotes.fateOf(s.input.PassagesIn(b))
		default:
			c.Fate = shortened
			c.Original = summary.Ends(b.Text(), shownTokens)
			c.Stub = stubs.take(shape{b.Kind, c.TokensAfter})
			if call := s.input.Of(b).Call; call != nil {
				c.Label = call.Label()
			}
		}
	}
	return changes
}

// shape is all that a result says of a stub. Edits keep the blocks' order, so that is enough to find it.
type shape struct {
	kind   transcript.Kind
	tokens int
}

// textsByShape holds texts in the order in which they stand.
type textsByShape map[shape][]string

// newTexts returns the output's texts, without those of the blocks that were kept.
func (s sides) newTexts(blocks []client.Block) textsByShape {
	keptCopies := map[uint64]int{}
	for i, b := range s.input.Transcript.Blocks {
		if blocks[i].Phase == "" {
			keptCopies[b.Hash]++
		}
	}
	texts := textsByShape{}
	for _, b := range s.output.Transcript.Blocks {
		keptCopies[b.Hash]--
		if keptCopies[b.Hash] < 0 {
			key := shape{b.Kind, b.Tokens()}
			texts[key] = append(texts[key], b.Text())
		}
	}
	return texts
}

// take returns the next text of a shape, or "" if there is none.
func (t textsByShape) take(key shape) string {
	texts := t[key]
	if len(texts) == 0 {
		return ""
	}
	t[key] = texts[1:]
	return texts[0]
}

// quoteIndex knows a handoff's quotes whole, and by their starts, since some are shortened.
type quoteIndex struct{ whole, starts map[string]bool }

func indexQuotes(quotes []notes.Quote) quoteIndex {
	index := quoteIndex{whole: map[string]bool{}, starts: map[string]bool{}}
	for _, quote := range quotes {
		index.whole[strings.TrimSpace(quote.Text)] = true
		index.starts[startOf(quote.Text)] = true
	}
	return index
}

func startOf(text string) string {
	const startBytes = 40
	return notes.Excerpt(text, startBytes)
}

// fateOf says what became of a block that left, by how much of its passages the handoff really quotes.
func (q quoteIndex) fateOf(passages []analysis.Passage) string {
	whole, begun := 0, 0
	for _, passage := range passages {
		if q.whole[strings.TrimSpace(passage.Text)] {
			whole++
		}
		if q.starts[startOf(passage.Text)] {
			begun++
		}
	}
	switch {
	case begun == 0:
		return removed
	case whole == len(passages):
		return moved
	}
	return partlyMoved
}
