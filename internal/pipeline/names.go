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
func namesIn(b *transcript.Block) iter.Seq2[[]byte, []byte] { return namesInText(b.Escaped()) }

func namesInText(text []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, before []byte) bool) {
		for at := 0; at < len(text); {
			if traits[text[at]] == 0 {
				if at++; text[at-1] == '\\' {
					at = skipEscape(text, at)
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

// skipEscape returns the end of the escape whose backslash stands just before the
// offset. JSON inside JSON, and code inside either, have more backslashes to an escape.
func skipEscape(text []byte, at int) int {
	start := at
	for at < len(text) && text[at] == '\\' {
		at++
	}
	if at == len(text) {
		return at
	}
	if (at-start)%2 == 1 { // an escaped backslash, which in a Windows path is just that
		before := text[max(0, start-maxName):start]
		if bytes.Contains(text[start-len(before)+bytes.LastIndexAny(before, " \"")+1:at], []byte(`:\`)) {
			return at
		}
	}
	switch text[at] {
	case 'u':
		return at + len("uXXXX")
	case 'n', 't', 'r', 'b', 'f':
		return at + 1
	}
	return at
}

// trimName returns the word less its sentence's punctuation and a search's line number, or nil if that leaves no name.
func trimName(word []byte) []byte {
	if at := digitsEnd(word); at > 0 && at < len(word) && word[at] == '-' && digitsEnd(word[at+1:]) == 0 && at < 6 {
		word = word[at+1:]
	}
	for len(word) > 0 && traits[word[len(word)-1]]&isEdge != 0 {
		word = word[:len(word)-1]
	}
	for len(word) > 1 && (word[0] == '-' || word[0] == '/' && word[1] == '/' || word[0] == '.' && word[1] == '.' && !bytes.HasPrefix(word, []byte("../"))) {
		word = word[1:]
	}
	if dash := bytes.LastIndexByte(word, '-'); dash > 4 && dash+1+digitsEnd(word[dash+1:]) == len(word) && bytes.IndexByte(word[dash-4:dash], '.') >= 0 {
		word = word[:dash]
	}
	if len(word) < minName || len(word) > maxName || isQuantity(word) {
		return nil
	}
	var all, previous uint8
	hump := false
	for _, c := range word {
		hump = hump || previous&isLower != 0 && traits[c]&isUpper != 0
		previous = traits[c]
		all |= previous
	}
	if hump || all&isDigit != 0 || all&isJoiner != 0 && all&(isLower|isUpper) != 0 {
		return word
	}
	return nil
}

func digitsEnd(word []byte) (n int) {
	for n < len(word) && traits[word[n]]&isDigit != 0 {
		n++
	}
	return n
}

// isQuantity recognises measurements, addresses and short checksums, which look like ids but name nothing.
func isQuantity(word []byte) bool {
	const shortestID = 7
	digits := digitsEnd(word)
	if len(word) < shortestID {
		return digits != shortestID-1 && (digits > 0 || len(bytes.Trim(word, "0123456789abcdef")) == 0)
	}
	if digits == 0 || digits == len(word) {
		return false
	}
	if word[digits] == '-' && digits+1+digitsEnd(word[digits+1:]) == len(word) && len(word) < 10 {
		return true // a range of lines
	}
	const longestUnit = 3
	return word[0] == '0' && word[1] == 'x' || word[digits] == '.' && len(word)-digits-1-digitsEnd(word[digits+1:]) < longestUnit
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
