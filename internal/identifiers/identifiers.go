// Package identifiers finds paths, symbols and ids in text: words that prose
// would not contain, and that an agent cannot guess once they are gone.
package identifiers

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
)

// The bounds of an identifier, in bytes.
const (
	MinLength = 5
	MaxLength = 160
)

// In yields each identifier in text, with the text before it. The text may still
// have its JSON escapes, which spares decoding a whole transcript.
func In(text []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, before []byte) bool) {
		for word, before := range Words(text) {
			if isIdentifier(word) && !yield(word, before) {
				return
			}
		}
	}
}

// Words is [In] without its last check, which is the dearest. It also yields words such as "12.5ms".
func Words(text []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(word, before []byte) bool) {
		for start, end := range candidates(text) {
			if start > 0 && text[start-1] == '\\' {
				start += escapeLetters(text, start)
				if end-start < MinLength || !isCandidate(text[start:end]) {
					continue
				}
			}
			if word := trim(text[start:end]); word != nil && !yield(word, text[:start]) {
				return
			}
		}
	}
}

// escapeLetters counts the bytes at the offset that belong to the escape before it.
// JSON inside JSON, and code inside either, have more backslashes to an escape.
func escapeLetters(text []byte, at int) (n int) {
	switch text[at] {
	case 'u':
		n = len("uXXXX")
	case 'n', 't', 'r', 'b', 'f':
		n = 1
	default:
		return 0
	}
	first := len(bytes.TrimRight(text[:at], `\`))
	if (at-first)%2 == 0 { // an escaped backslash, which in a Windows path is just that
		for back := first; back > max(0, first+1-MaxLength) && text[back-1] != ' ' && text[back-1] != '"'; back-- {
			if text[back-1] == ':' && text[back] == '\\' && endsWithDrive(text[:back-1]) {
				return 0
			}
		}
	}
	return n
}

// endsWithDrive reports whether a text ends with a lone letter, as before the colon of a Windows path.
// Other words before a colon, such as grep's line numbers, are often followed by a tab.
func endsWithDrive(text []byte) bool {
	const enough = len(`\nC`)
	return drive.Match(text[max(0, len(text)-enough):])
}

var drive = regexp.MustCompile(`(?:^|\W|\\[nrt])[A-Za-z]$`)

// trim returns the word without the punctuation of its sentence and the line number
// that grep puts before or after it. It returns nil if that leaves too little or too much.
func trim(word []byte) []byte {
	// Drop a line number in front, as in "12-read_file".
	digits := leadingDigits(word)
	hasNumberAndDash := digits > 0 && digits < 6 && digits < len(word) && word[digits] == '-'
	if hasNumberAndDash && leadingDigits(word[digits+1:]) == 0 {
		word = word[digits+1:]
	}
	for len(word) > 0 && traits[word[len(word)-1]]&isEdge != 0 {
		word = word[:len(word)-1]
	}
	for len(word) > 1 && startsWithPunctuation(word) {
		if rest, isEllipsis := bytes.CutPrefix(word, []byte("...")); isEllipsis && !bytes.HasPrefix(rest, []byte("/")) {
			word = bytes.TrimLeft(rest, ".")
		} else {
			word = word[1:]
		}
	}
	// Drop a line number after a file's extension, as in "main.go-12".
	dash := len(word) - 1
	for dash > 4 && traits[word[dash]]&isDigit != 0 {
		dash--
	}
	if dash > 4 && word[dash] == '-' && bytes.IndexByte(word[dash-4:dash], '.') >= 0 {
		word = word[:dash]
	}
	if len(word) < MinLength || len(word) > MaxLength {
		return nil
	}
	return word
}

func isIdentifier(word []byte) bool { return !isQuantity(word) && looksLikeCode(word) }

// startsWithPunctuation tells a dash, "//" and an ellipsis from the start of a path.
func startsWithPunctuation(word []byte) bool {
	isEllipsis := word[0] == '.' && word[1] == '.' && !bytes.HasPrefix(word, []byte("../"))
	return word[0] == '-' || word[0] == '/' && word[1] == '/' || isEllipsis
}

// looksLikeCode reports whether a word is in camel case, has a digit, or has letters and one of _ . and /.
func looksLikeCode(word []byte) bool {
	var all, previous uint8
	for _, c := range word {
		trait := traits[c]
		all |= trait
		camelCase := trait&isUpper != 0 && previous&isLower != 0
		if trait&isDigit != 0 || camelCase || all&isJoiner != 0 && all&(isLower|isUpper) != 0 {
			return true
		}
		previous = trait
	}
	return false
}

// leadingDigits counts the digits that a word starts with.
func leadingDigits(word []byte) (n int) {
	for n < len(word) && traits[word[n]]&isDigit != 0 {
		n++
	}
	return n
}

// isQuantity recognises measurements, addresses and short checksums, which look like ids but name nothing.
func isQuantity(word []byte) bool {
	const shortestID = 7
	digits := leadingDigits(word)
	if len(word) < shortestID {
		return digits != shortestID-1 && (digits > 0 || !slices.ContainsFunc(word, notHex))
	}
	if digits == 0 || digits == len(word) {
		return false
	}
	if word[digits] == '-' && digits+1+leadingDigits(word[digits+1:]) == len(word) && len(word) < 10 {
		return true // a range of lines
	}
	const longestUnit = 3
	isAddress := word[0] == '0' && word[1] == 'x'
	isDecimal := word[digits] == '.' && len(word)-digits-1-leadingDigits(word[digits+1:]) < longestUnit
	return isAddress || isDecimal
}

func notHex(c byte) bool { return traits[c]&isDigit == 0 && (c < 'a' || c > 'f') }

// IsDeclaration reports whether the text before an identifier declares it, as "func " does.
func IsDeclaration(before []byte) bool {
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
	case "func", "def", "function", "fn":
		return true
	case "class", "type", "interface", "struct", "enum", "trait":
		return true
	case "const", "var", "let":
		return true
	}
	return false
}

// IsKey reports whether the identifier between two texts is the name of a JSON member, at any depth of escaping.
func IsKey(before, after []byte) bool {
	if len(before) == 0 || before[len(before)-1] != '"' {
		return false
	}
	return bytes.HasPrefix(bytes.TrimLeft(after, `\`), []byte(`":`))
}
