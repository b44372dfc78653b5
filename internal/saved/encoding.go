package saved

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ToUTF8 returns a file's text. It is UTF-8, unless a byte-order mark says that it is UTF-16.
func ToUTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("read the file's encoding: %w", err)
	}
	return text, checkUTF8(text)
}

// checkUTF8 refuses a code page, since nothing says which one it is. It also refuses a NUL, which JSON never
// holds, because the ASCII of a wider encoding would otherwise pass as UTF-8.
func checkUTF8(text []byte) error {
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return fmt.Errorf("line %d has a NUL byte, so the file is damaged, UTF-32, or UTF-16 with no byte-order mark; "+
			"save the file as UTF-8", lineAt(text, at))
	}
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
