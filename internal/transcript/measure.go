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

// measurer estimates and hashes blocks.
type measurer struct {
	// scratch holds the decoded text of one block at a time.
	scratch []byte
	// largestImage is the most tokens that one image costs.
	largestImage int
	// openTabs is the newest result that lists a browser's tabs.
	openTabs *Block
}

// Measure estimates and hashes every block, and pins the results whose parts carry state.
// Call it once, before the transcript is used.
func (t *Transcript) Measure() { t.measure(func(*Block) bool { return false }) }

// measure skips the blocks for which recall has filled in what is known.
func (t *Transcript) measure(recall func(*Block) bool) {
	m := measurer{largestImage: t.Model().largestImage()}
	defer scratch.Lend(&m.scratch)()
	t.readsAllTurns = t.readsEarlierReasoning()
	for _, b := range t.Blocks {
		if !recall(b) {
			m.measure(b)
		}
		if b.sealed > 0 && t.readsSealed(b, t.openTurn) {
			b.OriginalTokens = b.withSealed(b.OriginalTokens)
		}
		if t.Shows(b) {
			b.tokens = int32(b.OriginalTokens)
		}
		t.tokens += b.Tokens()
	}
	if m.openTabs != nil {
		m.openTabs.pin()
	}
	t.toolTokens = m.measureTools(t)
	t.tokens += t.toolTokens
	for _, row := range t.Rows {
		if t.Shows(row.Blocks[0]) {
			row.overhead = int32(RowTokens + m.apiContentExtra(row))
			t.tokens += int(row.overhead)
		}
	}
}

func (m *measurer) measure(b *Block) {
	if b.Kind == Media {
		b.Media = 1
	}
	switch b.Kind {
	case Media, Opaque, Anchor:
		b.OriginalTokens = m.partTokens(b.raw)
		m.scratch = appendReadable(m.scratch[:0], b.raw, true)
	default:
		if b.Kind != Call && b.source.IsArray() {
			m.measureAttachments(b, b.source)
		}
		if b.hasAttached {
			m.measureAttachments(b, b.geminiResult().Get("parts"))
		}
		m.scratch = b.AppendText(m.scratch[:0])
		b.OriginalTokens += tokens.Estimate(m.scratch)
		b.Chars = countChars(m.scratch)
	}
	b.Hash ^= xxhash.Sum64(m.scratch)
}

// countChars counts as [utf8.RuneCount] does, without the copy that it makes of text that is not all ASCII.
func countChars(text []byte) (n int) {
	for len(text) > 0 {
		const highBits = 0x8080808080808080
		for len(text) > 16 && (binary.LittleEndian.Uint64(text)|binary.LittleEndian.Uint64(text[8:]))&highBits == 0 {
			text = text[16:]
			n += 16
		}
		for len(text) > 1 && text[0] < utf8.RuneSelf {
			text = text[1:]
			n++
		}
		_, size := utf8.DecodeRune(text)
		text = text[size:]
		n++
	}
	return n
}

func (m *measurer) measureAttachments(b *Block, parts rawjson.Value) {
	for part := range parts.Elements() {
		if _, isText := textOfPart(part); isText {
			continue
		}
		b.Attachments++
		switch kind := part.Get("type"); {
		case isMediaPart(part), kind.Is(`"computer_screenshot"`):
			b.Media++
		case b.Kind != Result, isOneOf(kind, disposableTypes), part.Get("searchResult") != nil:
		case kind.Is(`"browser_state"`):
			m.openTabs = b // it lists all tabs, so only the newest must stay
		default:
			b.pin() // such as a tool_reference, which loads a tool
		}
		b.OriginalTokens += m.partTokens(part)
		m.scratch = appendReadable(m.scratch[:0], part, true)
		b.Hash = b.Hash*31 + xxhash.Sum64(m.scratch)
	}
}

func (m *measurer) partTokens(part rawjson.Value) int {
	if isMediaPart(part) {
		return m.mediaTokens(part)
	}
	if tools := part.Get("tools"); tools.IsArray() { // definitions, as in additional_tools
		return m.jsonTokens(tools)
	}
	m.scratch = appendReadable(m.scratch[:0], part, false)
	for number := range part.Numbers() {
		m.scratch = append(append(m.scratch, number...), ',')
	}
	estimate := tokens.Estimate(m.scratch)
	for name, text := range part.Strings() {
		switch {
		case string(name) == "image_url": // such as a computer tool's screenshot
			estimate += m.imageTokens(text)
		case string(name) == "encrypted_content" && isEncoded(text): // a page of a search, or a compaction
			estimate += int(sealedTokens(text))
		}
	}
	return estimate
}

// appendReadable appends the strings of a block whose shape is unknown. Encoded data, such as
// base64 or a signature, is not read as text: it belongs in a hash but not in an estimate.
func appendReadable(dst []byte, part rawjson.Value, withEncoded bool) []byte {
	for name, text := range part.Strings() {
		switch string(name) {
		case "type", "id", "tool_use_id", "call_id", "status", "ttl":
			continue
		case "data", "signature", "encrypted_content", "encrypted_index", "image_url", "result":
			if !withEncoded && isEncoded(text) {
				continue
			}
		case "thoughtSignature", "thought_signature":
			if !withEncoded {
				continue
			}
		}
		dst = append(text.AppendText(dst), '\n')
	}
	return dst
}

// apiContentExtra is how much more Hermes sends for a row than its content shows.
func (m *measurer) apiContentExtra(row *Row) int {
	if !row.hasAPIContent {
		return 0
	}
	m.scratch = row.raw.Get("api_content").AppendText(m.scratch[:0])
	extra := tokens.Estimate(m.scratch)
	for _, b := range row.Blocks {
		if b.Kind == Text {
			extra -= b.Tokens()
		}
	}
	return max(0, extra)
}
