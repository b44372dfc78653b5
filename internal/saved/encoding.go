package saved

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ToUTF8 returns a file's text with no byte-order mark. JSON starts with ASCII,
// so the zero bytes around that tell UTF-16 and UTF-32 even without a mark.
func ToUTF8(data []byte) ([]byte, error) {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	var wide encoding.Encoding
	switch {
	case len(data) < 4:
	case starts("\x00\x00"):
		wide = utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case data[2] == 0 && data[3] == 0:
		wide = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xfe\xff"), data[0] == 0:
		wide = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case starts("\xff\xfe"), data[1] == 0:
		wide = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	if wide != nil {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return nil, fmt.Errorf("read the file's encoding: %w", err)
		}
	}
	for starts("\ufeff") {
		data = data[len("\ufeff"):]
	}
	return bytes.TrimRight(data, "\x00\x1a"), checkUTF8(data)
}

// checkUTF8 refuses a code page, since nothing says which one it is.
func checkUTF8(text []byte) error {
	if utf8.Valid(text) {
		return nil
	}
	for at := 0; utf8.FullRune(text[at:]); { // a writer may be in the middle of the last character
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			size = 3
			if !isSurrogate(text[at:]) {
				return fmt.Errorf("line %d is not UTF-8 (byte 0x%02X); save the file as UTF-8",
					lineAt(text, at), text[at])
			}
		}
		at += size
	}
	return nil
}

// isSurrogate recognises half of a character that an agent cut in two and wrote unescaped.
func isSurrogate(text []byte) bool {
	return len(text) >= 3 && text[0] == 0xED && text[1]&0xE0 == 0xA0 && text[2]&0xC0 == 0x80
}

func lineAt(text []byte, offset int) int { return bytes.Count(text[:offset], []byte{'\n'}) + 1 }
