package summary

import "github.com/compactd/compactd/internal/tokens"

// Ends returns a text's start and end, about limit tokens in all, with a mark where the middle was.
func Ends(text string, limit int) string {
	start := tokens.Prefix(text, limit*2/3)
	end := tokens.Suffix(text[len(start):], limit/3)
	if len(start)+len(end) == len(text) {
		return text
	}
	return start + "\n[…]\n" + end
}
