package transcript

import (
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/scratch"
)

// Text returns the block's text as it was before any replacement. For a call
// that is its arguments.
func (b *Block) Text() string {
	if b.source.IsString() {
		return b.source.Text()
	}
	var text []byte
	defer scratch.Lend(&text)()
	text = b.AppendText(text)
	return string(text)
}

// AppendText appends what [Block.Text] returns.
func (b *Block) AppendText(dst []byte) []byte {
	switch {
	case b.source.IsNull():
		return dst
	case b.source.IsString():
		return b.source.AppendText(dst)
	case b.source.IsArray() && b.Kind != Call:
		return appendParts(dst, b.source)
	}
	return b.source.AppendCompact(dst)
}

// Escaped returns the JSON that holds the original text, for scans that can do without decoding.
func (b *Block) Escaped() rawjson.Value { return b.source }

// Blank reports whether the block is text that says nothing.
func (b *Block) Blank() bool { return b.Kind == Text && b.source.IsBlank() }

func appendParts(dst []byte, parts rawjson.Value) []byte {
	start := len(dst)
	for part := range parts.Elements() {
		text, ok := textOfPart(part)
		if !ok {
			continue
		}
		if len(dst) > start {
			dst = append(dst, '\n')
		}
		if text.IsString() {
			dst = text.AppendText(dst)
		} else {
			dst = text.AppendCompact(dst)
		}
	}
	return dst
}

// textOfPart returns a string, or the value of one of Converse's JSON parts.
func textOfPart(part rawjson.Value) (rawjson.Value, bool) {
	if part.IsString() {
		return part, true
	}
	for name, value := range part.Members() {
		if string(name) == "text" && value.IsString() || string(name) == "json" {
			return value, true
		}
	}
	return nil, false
}
