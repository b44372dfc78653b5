// Package identifiers finds the paths and symbols in text: words that prose would not contain.
package identifiers

import (
	"bytes"
	"iter"
)

// MinLength is the fewest bytes of an identifier. Shorter ones are too common to tell texts apart.
const MinLength = 5

// Traits of a byte.
const (
	inWord uint8 = 1 << iota
	// inCode is a byte that a word of prose has only at its start, if at all.
	inCode
)

var traits = func() (table [256]uint8) {
	for _, c := range "abcdefghijklmnopqrstuvwxyz-" {
		table[c] = inWord
	}
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./" {
		table[c] = inWord | inCode
	}
	return table
}()

// In yields each identifier in text, such as load_data, Model.save or src/main.go.
// The text may still have its JSON escapes, which spares decoding a whole transcript.
func In(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := 0; at < len(text); at++ {
			if text[at] == '\\' {
				at++ // the letter of an escape, such as the n of a line break
				continue
			}
			start := at
			var seen uint8
			for ; at < len(text) && traits[text[at]] != 0; at++ {
				seen |= traits[text[at]]
			}
			if at == start {
				continue
			}
			if at-start >= MinLength && seen&inCode != 0 {
				if word := trim(text[start:at]); isIdentifier(word) && !yield(word) {
					return
				}
			}
			at-- // the next byte may start an escape
		}
	}
}

// trim takes off the punctuation of the sentence around a word.
func trim(word []byte) []byte { return bytes.TrimLeft(bytes.TrimRight(word, "./-"), "-") }

func isIdentifier(word []byte) bool {
	if len(word) < MinLength || '0' <= word[0] && word[0] <= '9' {
		return false
	}
	for _, c := range word[1:] {
		if traits[c]&inCode != 0 {
			return true
		}
	}
	return false
}
