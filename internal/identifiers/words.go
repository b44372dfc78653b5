package identifiers

import (
	"iter"
	"math/bits"
	"slices"
)

// Traits of the bytes in a word.
const (
	inWord uint8 = 1 << iota
	isLower
	isUpper
	isDigit
	isJoiner // _ . and /
	isEdge   // may stand inside an identifier, but not at its end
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

// codeTraits are those that a word of prose has only in its first byte, if at all.
const codeTraits = isJoiner | isDigit | isUpper

// isCandidate reports whether a word has a code trait after its first byte.
func isCandidate(word []byte) bool {
	return slices.ContainsFunc(word[1:], func(c byte) bool { return traits[c]&codeTraits != 0 })
}

// candidates yields the start and end of each word that is long enough for an identifier, and [isCandidate].
//
// Nearly all of a transcript passes through here, and a branch at each word would mostly be
// mispredicted. So it takes 64 bytes at a time as bit masks, in which plain words cost nothing.
func candidates(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		var previous, carry uint64
		for base := 0; base <= len(text); base += 64 {
			words, code := masksOf(text[base:])
			// behind marks the bytes that have a word's byte n places before them.
			behind := func(n int) uint64 { return words<<n | previous>>(64-n) }
			// Adding a bit to a run of ones carries it to the byte after that word.
			var carried uint64
			carried, carry = bits.Add64(words, code&behind(1), carry)
			// One bit for the end of each word that has a code trait and is long enough.
			ends := carried &^ words & behind(3) & behind(4) & behind(MinLength)
			for ; ends != 0; ends &= ends - 1 {
				at := bits.TrailingZeros64(ends)
				start := base + at - bits.LeadingZeros64(^behind(64-at))
				for start > 0 && traits[text[start-1]] != 0 { // a word of more than 64 bytes
					start--
				}
				if !yield(start, base+at) {
					return
				}
			}
			previous = words
		}
	}
}

// maskBits has a byte's bit of the first mask in its low half, and of the second in its high half.
var maskBits = func() (table [256]uint64) {
	for c, trait := range traits {
		table[c] = uint64(trait&inWord) | uint64(min(1, trait&codeTraits))<<32
	}
	return table
}()

// masksOf has a bit for each of the first 64 bytes: whether it is in a word, and whether it has a code trait.
func masksOf(text []byte) (words, code uint64) {
	if len(text) < 64 {
		var padded [64]byte
		copy(padded[:], text)
		text = padded[:]
	}
	window := (*[64]byte)(text)
	var low, high uint64
	for i := 30; i >= 0; i -= 2 {
		low = (low*2+maskBits[window[i+1]])*2 + maskBits[window[i]]
		high = (high*2+maskBits[window[i+33]])*2 + maskBits[window[i+32]]
	}
	return high<<32 | uint64(uint32(low)), high>>32<<32 | low>>32
}
