package toolcall

import (
	"bytes"
	"slices"
)

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func hasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

// prefixOf returns the first of the prefixes that text starts with, or "".
func prefixOf(text []byte, prefixes []string) string {
	for _, prefix := range prefixes {
		if len(text) > 0 && text[0] == prefix[0] && hasPrefix(text, prefix) {
			return prefix
		}
	}
	return ""
}

func startsWithAny(text []byte, prefixes ...string) bool { return prefixOf(text, prefixes) != "" }

func containsAny(text []byte, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(text, []byte(phrase)) })
}

func firstLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, []byte("\n"))
	return line, rest
}

func lastLine(text []byte) (rest, line []byte) {
	start := bytes.LastIndexByte(text, '\n') + 1
	return text[:start], text[start:]
}

// lineBuffer holds as much of a line as is searched for phrases.
type lineBuffer [200]byte

// lower returns the start of a line in lower case, without colours and the space around it.
func (b *lineBuffer) lower(line []byte) []byte {
	line = bytes.TrimSpace(withoutColours(line))
	lower := b[:copy(b[:], line)]
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return lower
}

// withoutColours drops a terminal's control sequences.
func withoutColours(line []byte) []byte {
	const escape = 0x1b
	if bytes.IndexByte(line, escape) < 0 {
		return line
	}
	plain := make([]byte, 0, len(line))
	inSequence := false
	for _, c := range line {
		switch {
		case c == escape:
			inSequence = true
		case inSequence:
			inSequence = isDigit(c) || !isAlphanumeric(c) // a letter ends it
		default:
			plain = append(plain, c)
		}
	}
	return plain
}

// isContent reports whether a line says anything, unlike a rule or a closing bracket.
func isContent(line []byte) bool {
	return slices.ContainsFunc(line, func(c byte) bool { return isAlphanumeric(c) || c >= 0x80 }) && !isFrame(line)
}

// lastWords returns the last line of an output that says anything.
func lastWords(body []byte) string {
	const maxBytes = 100
	for len(body) > 0 {
		rest, line := lastLine(body)
		if line = bytes.TrimSpace(withoutColours(line)); isContent(line) {
			return lineExcerpt(body, len(rest), line, maxBytes)
		}
		body = rest[:max(0, len(rest)-1)]
	}
	return ""
}

// lineExcerpt is [Excerpt] for the line at an offset in body. A line of a private key shows nothing of itself.
func lineExcerpt(body []byte, at int, line []byte, limit int) string {
	if inPrivateKey(body[:at]) {
		return ""
	}
	return Excerpt(line, limit)
}

// inPrivateKey reports whether text ends inside a private key.
func inPrivateKey(text []byte) bool {
	const longestKey = 4000
	text = text[max(0, len(text)-longestKey):]
	if !containsAny(text, "PRIVATE KEY-----") {
		return false
	}
	return bytes.LastIndex(text, []byte("-----BEGIN")) > bytes.LastIndex(text, []byte("-----END"))
}

// phraseSet finds any of many phrases in one pass, which for a short line is faster than a search for each.
type phraseSet struct {
	phrases []string
	// starts has a bit for the first two bytes of each phrase.
	starts [1 << 13]uint8
}

func newPhraseSet(phrases ...string) *phraseSet {
	set := &phraseSet{phrases: phrases}
	for _, phrase := range phrases {
		set.starts[int(phrase[0])<<5|int(phrase[1]>>3)] |= 1 << (phrase[1] & 7)
	}
	return set
}

// index returns the offset of the first phrase in text, or -1.
func (s *phraseSet) index(text []byte) int {
	for at := range len(text) - 1 {
		mayStart := s.starts[int(text[at])<<5|int(text[at+1]>>3)]&(1<<(text[at+1]&7)) != 0
		if mayStart && prefixOf(text[at:], s.phrases) != "" {
			return at
		}
	}
	return -1
}
