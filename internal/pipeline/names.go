package pipeline

import (
	"bytes"
	"iter"

	"github.com/compactd/compactd/internal/transcript"
)

// A name is a path, a symbol or an id: a word that prose would not contain, and
// that an agent cannot guess once it is gone.
const (
	minName = 5
	maxName = 160
)

// Traits of the bytes in a word.
const (
	inWord uint8 = 1 << iota
	isLower
	isUpper
	isDigit
	isJoiner // _ . and /
	isEdge   // may stand inside a name, but not at its end
)

var traits = func() (table [256]uint8) {
	for c := range table {
		switch {
		case 'a' <= c && c <= 'z':
			table[c] = inWord | isLower
		case 'A' <= c && c <= 'Z':
			table[c] = inWord | isUpper
		case '0' <= c && c <= '9':
			table[c] = inWord | isDigit
		case c == '_':
			table[c] = inWord | isJoiner
		case c == '.', c == '/':
			table[c] = inWord | isJoiner | isEdge
		case c == '-':
			table[c] = inWord | isEdge
		}
	}
	return table
}()

// namesIn yields each name in a block's original text, with the text before it. It reads the JSON as it is, to spare decoding it.
func namesIn(b *transcript.Block) iter.Seq2[[]byte, []byte] {
	text := b.Escaped()
	// Arguments, and many results, are JSON inside a JSON string.
	return namesInText(text, len(text) > 1 && text[0] == '"' && (text[1] == '{' || text[1] == '['))
}

func namesInText(text []byte, twiceEscaped bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, before []byte) bool) {
		for at := 0; at < len(text); {
			if traits[text[at]] == 0 {
				if at++; text[at-1] == '\\' {
					at = skipEscape(text, at, twiceEscaped)
				}
				continue
			}
			start, rest := at, uint8(0)
			for at++; at < len(text) && traits[text[at]] != 0; at++ {
				rest |= traits[text[at]]
			}
			if at-start < minName || rest&(isJoiner|isDigit|isUpper) == 0 {
				continue
			}
			if name := trimName(text[start:at]); name != nil && !yield(name, text[:start]) {
				return
			}
		}
	}
}

// skipEscape returns the end of the escape whose backslash stands just before the offset.
func skipEscape(text []byte, at int, twiceEscaped bool) int {
	if twiceEscaped && at+1 < len(text) && text[at] == '\\' && traits[text[at+1]] != 0 && text[at-2] != '\\' {
		at++
	}
	if at < len(text) && text[at] == 'u' {
		return at + len("uXXXX")
	}
	return at + 1
}

// trimName returns the word less the punctuation of its sentence, or nil if that leaves no name.
func trimName(word []byte) []byte {
	for len(word) > 0 && traits[word[len(word)-1]]&isEdge != 0 {
		word = word[:len(word)-1]
	}
	for len(word) > 1 && (word[0] == '-' || word[0] == '.' && word[1] == '.' && !bytes.HasPrefix(word, []byte("../"))) {
		word = word[1:]
	}
	if len(word) < minName || len(word) > maxName {
		return nil
	}
	var all, previous uint8
	hump := false
	for _, c := range word {
		hump = hump || previous&isLower != 0 && traits[c]&isUpper != 0
		previous = traits[c]
		all |= previous
	}
	const longNumber = 6
	hasLetter := all&(isLower|isUpper) != 0
	if hasLetter && (hump || all&(isJoiner|isDigit) != 0) || all&isDigit != 0 && len(word) >= longNumber {
		return word
	}
	return nil
}

// defines reports whether the text before a name declares it.
func defines(before []byte) bool {
	end := len(before) - 1
	if end < 1 || before[end] != ' ' {
		return false
	}
	if before[end-1] == ')' { // a method, after its receiver
		return bytes.Contains(before[max(0, end-60):], []byte("func ("))
	}
	start := end
	for start > 0 && traits[before[start-1]]&isLower != 0 {
		start--
	}
	if start > 0 && before[start-1] == '\\' {
		start++
	}
	switch string(before[min(start, end):end]) {
	case "func", "def", "class", "type", "function", "interface", "struct", "enum", "fn", "const", "var", "let", "trait":
		return true
	}
	return false
}
