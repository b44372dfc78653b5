package toolcall

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
)

// receipt returns the start of an action's result, and the ids that come after that.
func receipt(text []byte) string {
	const shown, mostIDs = 160, 6
	start := notes.ExcerptBytes(text, shown)
	var ids []string
	for id := range idsIn(text[:min(len(text), 64<<10)]) {
		if !strings.Contains(start, id) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
		if len(ids) == mostIDs {
			break
		}
	}
	if len(ids) > 0 {
		return start + " ids: " + strings.Join(ids, ", ")
	}
	return start
}

var inID = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = !strings.ContainsRune("\"'`,:;()[]{}<>=\\|", c)
	}
	return table
}()

func idsIn(text []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		var previous []byte
		for at := 0; at < len(text); at++ {
			start := at
			for at < len(text) && inID[text[at]] {
				at++
			}
			if at == start {
				continue
			}
			word := bytes.TrimRight(text[start:at], ".")
			if isID(previous, word) && !yield(string(word)) {
				return
			}
			previous = word
		}
	}
}

// isID recognises a word that is labelled as an id, or that mixes letters with several digits.
func isID(label, word []byte) bool {
	if len(word) < 3 || len(word) > 64 {
		return false
	}
	digits, letters := 0, 0
	for _, c := range word {
		if '0' <= c && c <= '9' {
			digits++
		}
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			letters++
		}
	}
	labelled := bytes.EqualFold(label, []byte("id")) || bytes.HasSuffix(label, []byte("_id")) ||
		bytes.HasSuffix(label, []byte("Id"))
	return labelled || digits >= 3 && letters >= 2
}
