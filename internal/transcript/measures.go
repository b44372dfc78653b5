package transcript

// Measures is what measuring found in a transcript's blocks. It holds none of their text.
type Measures struct {
	// firstBlock holds the index of each row's first block.
	firstBlock []int32
	blocks     []blockMeasure
}

type blockMeasure struct {
	hash                              uint64
	tokens, chars, attachments, media int32
	// isReusable is false if measuring the block looks at other blocks, or changes them.
	isReusable bool
}

// Blocks counts the blocks.
func (m Measures) Blocks() int { return len(m.blocks) }

// MeasureChanged is [Transcript.Measure] for a transcript that repeats rows of an
// earlier one, of the same format and model. It takes the word of isSame for which those are.
func (t *Transcript) MeasureChanged(earlier Measures, isSame func(row int) bool) Measures {
	t.measure(func(b *Block) bool {
		if b.Row.Index < 0 || !isSame(b.Row.Index) {
			return false
		}
		known := earlier.blocks[int(earlier.firstBlock[b.Row.Index])+b.Index-b.Row.Blocks[0].Index]
		if known.isReusable {
			b.Hash = known.hash
			b.OriginalTokens, b.Chars = int(known.tokens), int(known.chars)
			b.Attachments, b.Media = known.attachments, known.media
		}
		return known.isReusable
	})
	now := Measures{firstBlock: make([]int32, len(t.Rows)), blocks: make([]blockMeasure, len(t.Blocks))}
	for i, row := range t.Rows {
		now.firstBlock[i] = int32(row.Blocks[0].Index)
	}
	for i, b := range t.Blocks {
		now.blocks[i] = blockMeasure{
			hash: b.Hash, tokens: int32(b.OriginalTokens), chars: int32(b.Chars),
			attachments: b.Attachments, media: b.Media,
			isReusable: b.sealed == 0 && b.Attachments <= b.Media,
		}
	}
	return now
}
