package rawjson

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/compactd/compactd/internal/scratch"
)

// Quote returns text as a JSON string. Invalid UTF-8 becomes U+FFFD.
func Quote(text string) Value {
	// The only error reports that very replacement.
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/16+8), text)
	return quoted
}

// Inner returns what stands between a string's quotes, still escaped.
func (v Value) Inner() []byte {
	if !v.IsString() {
		return nil
	}
	if v[len(v)-1] != '"' { // it was cut off
		return v[1:]
	}
	return v[1 : len(v)-1]
}

// Text returns the text of a string, and "" for any other value.
func (v Value) Text() string {
	if inner := v.Inner(); bytes.IndexByte(inner, '\\') < 0 {
		return string(inner)
	}
	var text []byte
	defer scratch.Lend(&text)()
	text = v.AppendText(text)
	return string(text)
}

// Scalar returns the text of a string, or a number or boolean as written.
func (v Value) Scalar() string {
	if v.IsString() || v.IsNull() || v.IsArray() || v.IsObject() {
		return v.Text()
	}
	return string(v)
}

// AppendText appends the text of a string. A lone surrogate becomes U+FFFD.
func (v Value) AppendText(dst []byte) []byte {
	rest := v.Inner()
	dst = slices.Grow(dst, len(rest))
	for {
		plain := copyPlain(dst[len(dst):cap(dst)], rest)
		dst = dst[:len(dst)+plain]
		rest = rest[plain:]
		if len(rest) == 0 {
			return dst
		}
		if len(rest) > 1 && escaped[rest[1]] != 0 { // fast path: nearly all escapes are two bytes
			dst = append(dst, escaped[rest[1]])
			rest = rest[2:]
			continue
		}
		r, width := unescape(rest)
		rest = rest[width:]
		dst = slices.Grow(utf8.AppendRune(dst, r), len(rest)) // a broken escape can get longer
	}
}

// copyPlain copies text up to its first backslash, and returns how much that was. It may overwrite dst up to
// the length of text. Escapes are about a line apart, where this is faster than a search and then a copy.
func copyPlain(dst, text []byte) (n int) {
	const ones = 0x0101010101010101
	dst = dst[:len(text)]
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n : n+8])
		binary.LittleEndian.PutUint64(dst[n:n+8], word)
		word ^= ones * '\\' // turns each backslash into a zero byte
		if zeros := (word - ones) &^ word & (ones << 7); zeros != 0 {
			return n + bits.TrailingZeros64(zeros)/8
		}
	}
	for ; n < len(text) && text[n] != '\\'; n++ {
		dst[n] = text[n]
	}
	return n
}

// escaped has the byte that each short escape stands for.
var escaped = [256]byte{'n': '\n', 't': '\t', 'r': '\r', 'b': '\b', 'f': '\f', '"': '"', '/': '/', '\\': '\\'}

// Span is the bytes From:To of a text.
type Span struct{ From, To int }

// CutText returns the string without the spans of its text, which must be in order. The rest keeps its escapes.
func (v Value) CutText(spans ...Span) Value {
	var kept Value
	copied := 0
	at := 1
	textOffset := 0
	for _, span := range spans {
		at = v.skipText(at, span.From-textOffset)
		kept = append(kept, v[copied:at]...)
		at = v.skipText(at, span.To-span.From)
		copied = at
		textOffset = span.To
	}
	return append(kept, v[copied:]...)
}

// skipText returns the offset in the JSON string that is so many bytes of decoded text further on.
func (v Value) skipText(at, length int) int {
	for length > 0 && at < len(v)-1 {
		textWidth, rawWidth := 1, 1
		if v[at] == '\\' {
			r, width := unescape(v[at : len(v)-1])
			textWidth = utf8.RuneLen(r)
			rawWidth = width
		}
		length -= textWidth
		at += rawWidth
	}
	return at
}

// unescape decodes the escape at the start of s and returns its width.
func unescape(s []byte) (rune, int) {
	first, isUnicode := codeUnit(s)
	switch {
	case len(s) < 2:
		return utf8.RuneError, len(s)
	case s[1] != 'u':
		return rune(cmp.Or(escaped[s[1]], s[1])), 2
	case !isUnicode:
		return utf8.RuneError, 2
	case !utf16.IsSurrogate(first):
		return first, 6
	}
	second, _ := codeUnit(s[6:])
	if r := utf16.DecodeRune(first, second); r != utf8.RuneError {
		return r, 12
	}
	return utf8.RuneError, 6
}

func codeUnit(s []byte) (rune, bool) {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	_, err := hex.Decode(unit[:], s[2:6])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}
