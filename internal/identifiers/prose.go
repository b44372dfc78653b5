package identifiers

import "bytes"

// IsSentenceBreak reports whether a word of prose is two sentences with no space between, as in "fine.Now we".
func IsSentenceBreak(word, after []byte) bool {
	if len(after) == 0 || after[0] != ' ' && after[0] != '\'' && after[0] != ',' {
		return false
	}
	dot := bytes.LastIndexByte(word, '.')
	switch string(word[dot+1:]) {
	case "Now", "Let", "The", "This", "That", "These", "There", "Then", "I", "It", "We", "You", "So", "But", "And",
		"Next", "First", "Also", "Good", "Great", "OK", "Okay", "Wait", "Actually", "However", "If", "In", "Here":
		return dot > 0
	}
	return false
}

// IsWordPair reports whether a word of prose is two plain words with a slash between, as in "read/write".
func IsWordPair(word []byte) bool {
	slashes := 0
	for _, c := range word {
		if c == '/' {
			slashes++
		} else if traits[c]&isLower == 0 {
			return false
		}
	}
	return slashes == 1 && word[0] != '/'
}

// IsCommonKnowledge reports whether a word has the shape of an identifier, but is one that anybody could guess.
func IsCommonKnowledge(word string) bool {
	switch word {
	case "amd64", "arm64", "aarch64", "x86_64", "win32", "macOS", "UTF-8", "utf-8", "base64", "sha256", "python3",
		"int32", "int64", "uint8", "uint32", "uint64", "float32", "float64", "GitHub", "GitLab", "JavaScript",
		"TypeScript", "YouTube", "and/or", "/dev/null", "127.0.0.1":
		return true
	}
	return false
}
