package transcript

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/scratch"
	"github.com/compactd/compactd/internal/tokens"
)

// RowTokens allows for the framing that a provider puts around each message.
const RowTokens = 2

// Measure estimates and hashes every block. Call it once, before any edit.
func (t *Transcript) Measure() {
	defer scratch.Lend(&t.scratch)()
	if tools := t.Setting("tools"); !tools.IsNull() {
		t.scratch = tools.AppendCompact(t.scratch[:0])
		t.toolTokens = tokens.Estimate(t.scratch)
		t.tokens = t.toolTokens
	}
	for _, b := range t.Blocks {
		t.measure(b)
		if b.Row.Index >= 0 && b.Row.Index < t.Start {
			b.tokens = 0
		}
		t.tokens += b.tokens
	}
	for _, row := range t.Rows[t.Start:] {
		row.overhead = RowTokens + t.sentExtra(row)
		t.tokens += row.overhead
	}
}

func (t *Transcript) measure(b *Block) {
	switch b.Kind {
	case Media, Opaque, Anchor:
		b.tokens = t.pricePart(b.raw)
		t.scratch = appendReadable(t.scratch[:0], b.raw, true)
	default:
		if b.Kind != Call && b.source.IsArray() {
			t.priceAttachments(b)
		}
		t.scratch = b.AppendText(t.scratch[:0])
		b.tokens += tokens.Estimate(t.scratch)
		b.Chars = countChars(t.scratch)
	}
	b.Hash ^= xxhash.Sum64(t.scratch)
	b.OriginalTokens = b.tokens
}

// countChars is [utf8.RuneCount], which copies any text that is not all ASCII.
func countChars(text []byte) (n int) {
	for len(text) > 0 {
		const highBits = 0x8080808080808080
		for len(text) > 16 && (binary.LittleEndian.Uint64(text)|binary.LittleEndian.Uint64(text[8:]))&highBits == 0 {
			text, n = text[16:], n+16
		}
		for len(text) > 1 && text[0] < utf8.RuneSelf {
			text, n = text[1:], n+1
		}
		_, size := utf8.DecodeRune(text)
		text, n = text[size:], n+1
	}
	return n
}

func (t *Transcript) priceAttachments(b *Block) {
	for part := range b.source.Elements() {
		if _, isText := textOfPart(part); !isText {
			b.Attachments++
			b.tokens += t.pricePart(part)
			t.scratch = appendReadable(t.scratch[:0], part, true)
			b.Hash = b.Hash*31 + xxhash.Sum64(t.scratch)
		}
	}
}

func (t *Transcript) pricePart(part rawjson.Value) int {
	if isMedia(part.Get("type")) {
		return priceMedia(part)
	}
	t.scratch = appendReadable(t.scratch[:0], part, false)
	price := tokens.Estimate(t.scratch)
	for name, text := range part.Strings() {
		if string(name) == "image_url" { // such as a computer tool's screenshot
			price += priceImage(text)
		}
	}
	return price
}

// appendReadable appends the strings of a block whose shape is unknown. Sealed
// data, which a model does not read as text, is left out unless asked for.
func appendReadable(dst []byte, part rawjson.Value, sealed bool) []byte {
	for name, text := range part.Strings() {
		switch string(name) {
		case "type", "id", "tool_use_id", "call_id", "status", "ttl":
			continue
		case "data", "signature", "encrypted_content", "encrypted_index", "image_url", "result":
			if !sealed && isEncoded(text) {
				continue
			}
		}
		dst = append(text.AppendText(dst), '\n')
	}
	return dst
}

// sentExtra is how much more Hermes sends for a row than its content shows.
func (t *Transcript) sentExtra(row *Row) int {
	if !row.sent.IsString() {
		return 0
	}
	t.scratch = row.sent.AppendText(t.scratch[:0])
	extra := tokens.Estimate(t.scratch)
	for _, b := range row.Blocks {
		if b.Kind == Text {
			extra -= b.tokens
		}
	}
	return max(0, extra)
}
