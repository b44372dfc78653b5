package tokens

import "strings"

// class groups the bytes that a tokenizer treats alike. Outside ASCII, a
// character's first byte tells its script.
type class uint8

const (
	vowel class = iota
	consonant
	upperVowel
	upperConsonant
	digit
	space
	tab
	newline
	joiner    // . and _, which usually merge with the word after them
	slash     // / and -, which often do
	backslash // the start of an escape in JSON or code
	ruler     // = * # ~, which come in long runs
	punctuation
	control
	accented
	cyrillic
	otherAlphabet // Greek, Hebrew, Arabic, Vietnamese tones and their neighbours
	indic         // and Thai
	symbol        // arrows, box drawing, typographic marks
	kana
	han
	hangul
	wideMark
	emoji
	continuation
	classCount
)

func classify(b byte) class {
	in := func(set string) bool { return strings.IndexByte(set, b) >= 0 }
	switch {
	case b >= 0x80:
		return classifyScript(b)
	case in("aeiouy"):
		return vowel
	case 'a' <= b && b <= 'z':
		return consonant
	case in("AEIOUY"):
		return upperVowel
	case 'A' <= b && b <= 'Z':
		return upperConsonant
	case '0' <= b && b <= '9':
		return digit
	case b == ' ':
		return space
	case b == '\t':
		return tab
	case in("\r\n"):
		return newline
	case b < ' ':
		return control
	case in("._"):
		return joiner
	case in("/-"):
		return slash
	case b == '\\':
		return backslash
	case in("=*#~"):
		return ruler
	}
	return punctuation
}

func classifyScript(first byte) class {
	switch {
	case first < 0xC0:
		return continuation
	case first < 0xCE:
		return accented
	case 0xD0 <= first && first <= 0xD3:
		return cyrillic
	case first < 0xE0, first == 0xE1:
		return otherAlphabet
	case first == 0xE0:
		return indic
	case first == 0xE2:
		return symbol
	case first == 0xE3:
		return kana
	case first <= 0xE9:
		return han
	case first <= 0xED:
		return hangul
	case first <= 0xEF:
		return wideMark
	}
	return emoji
}

func (c class) isLetter() bool      { return c <= upperConsonant }
func (c class) isUpper() bool       { return c == upperVowel || c == upperConsonant }
func (c class) isPunctuation() bool { return joiner <= c && c <= punctuation }
func (c class) isBlank() bool       { return c == space || c == tab }
