package toolcall

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/secrets"
)

// receipt returns the facts in an action's result, or else its start, and then the ids that those lack.
func receipt(text []byte) string {
	const maxFactBytes, maxStartBytes = 280, 160
	if facts := factsOf(text, maxFactBytes); facts != "" {
		return withIDs(facts, text)
	}
	return withIDs(Excerpt(text, maxStartBytes), text)
}

// withIDs appends to a part of a text the ids that only the rest has.
func withIDs(start string, text []byte) string {
	const mostIDs, searched = 6, 8 << 10
	var ids []string
	if len(text) > searched {
		const separators = " ,\n" // cut there, so that no half of an id is taken for one
		head := text[:searched/2]
		tail := text[len(text)-searched/2:]
		text = slices.Concat(head[:bytes.LastIndexAny(head, separators)+1], tail[bytes.IndexAny(tail, separators)+1:])
	}
	for at, id := range idsIn(text) {
		if !strings.Contains(start, id) && !slices.Contains(ids, id) && !IsSecret(text, at, at+len(id)) {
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

// IsSecret reports whether text[from:to] is part of a secret, which often shows only in the words around it.
// The text may have its JSON escapes.
func IsSecret(text []byte, from, to int) bool {
	const before, after = 48, 24
	if inPrivateKey(text[:from]) {
		return true
	}
	start := max(0, from-before)
	around := string(text[start:min(len(text), to+after)])
	masked := secrets.Mask(around)
	word := around[from-start : to-start]
	return masked != around && strings.Count(masked, word) < strings.Count(around, word)
}

var inID = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = !strings.ContainsRune("\"'`,:;()[]{}<>=\\|", c)
	}
	return table
}()

// idsIn yields each id with its offset.
func idsIn(text []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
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
			if isID(previous, word) && !isPlaceholder(text[:start], word) && !yield(start, string(word)) {
				return
			}
			previous = word
		}
	}
}

// isPlaceholder recognises what follows the word "id" in prose or in a schema, where no id is given.
func isPlaceholder(before, word []byte) bool {
	followsWord := len(before) > 1 && isAlphanumeric(before[len(before)-2]) && hasSuffix(before, " ")
	if followsWord && !bytes.ContainsFunc(word, isNotLetter) {
		return true
	}
	switch strings.ToLower(string(word)) {
	case "string", "str", "integer", "int", "number", "uuid", "any", "null", "none", "true", "false", "optional",
		"required", "type", "description", "e.g", "i.e", "the":
		return true
	}
	return false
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
