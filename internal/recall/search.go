package recall

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// passage is a part of an entry's text.
type passage struct {
	entry *Entry
	text  string
	score float64
}

// passageBytes is the size of what a search returns of one place.
const passageBytes = 900

// term is a piece of a query. It matches anywhere in a text, so also a part of a path or of an identifier.
type term struct {
	text string
	// weight is 1 for a word of the query, and less for each of the parts of one.
	weight float64
	// foundIn holds the index of each passage that has it.
	foundIn []int
}

// search returns the passages that match best, and the words of the query that stand nowhere.
func (h History) search(query string) (found []passage, missing []string) {
	terms := termsOf(query)
	var passages []passage
	for i := range h {
		for text := range passagesIn(h[i].Text) {
			lower := strings.ToLower(text)
			for _, t := range terms {
				if strings.Contains(lower, t.text) {
					t.foundIn = append(t.foundIn, len(passages))
				}
			}
			passages = append(passages, passage{entry: &h[i], text: text})
		}
	}
	for _, t := range terms {
		rarity := math.Log(1 + float64(len(passages))/float64(1+len(t.foundIn)))
		for _, i := range t.foundIn {
			passages[i].score += t.weight * rarity
		}
		if len(t.foundIn) == 0 && t.weight == 1 {
			missing = append(missing, t.text)
		}
	}
	return best(passages, terms), missing
}

// best ranks the passages that match. Text that the model still has goes last, and never
// crowds out text that was removed: it often holds the very words with which the model asks.
func best(passages []passage, terms []*term) []passage {
	const mostFound = 60
	// Of two that match alike the newer goes first, and a text that is repeated comes once.
	slices.Reverse(passages)
	seen := map[string]bool{}
	passages = slices.DeleteFunc(passages, func(p passage) bool {
		if p.score == 0 || seen[p.text] {
			return true
		}
		seen[p.text] = true
		return false
	})
	removed := slices.DeleteFunc(slices.Clone(passages), func(p passage) bool { return p.entry.IsVisible })
	visible := slices.DeleteFunc(rank(passages, terms), func(p passage) bool { return !p.entry.IsVisible })
	found := append(rank(removed, terms), visible...)
	return found[:min(len(found), mostFound)]
}

// rank keeps the passages that match nearly as well as any does. Those that match alike keep their order.
func rank(passages []passage, terms []*term) []passage {
	const shareOfBest = 0.6
	if len(passages) == 0 {
		return nil
	}
	byScore := func(a, b passage) int { return cmp.Compare(b.score, a.score) }
	least := shareOfBest * slices.MinFunc(passages, byScore).score
	passages = slices.DeleteFunc(passages, func(p passage) bool { return p.score < least })
	for i := range passages {
		passages[i].score *= 1 + closeness(passages[i].text, terms)
	}
	slices.SortStableFunc(passages, byScore)
	return passages
}

// closeness is the largest share of the terms that one line of a text holds.
func closeness(text string, terms []*term) float64 {
	most := 0
	for line := range strings.Lines(strings.ToLower(text)) {
		held := 0
		for _, t := range terms {
			if strings.Contains(line, t.text) {
				held++
			}
		}
		most = max(most, held)
	}
	return float64(most) / float64(len(terms))
}

// passagesIn divides a text at the ends of lines, or else between words.
func passagesIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for len(text) > passageBytes {
			end := strings.LastIndexByte(text[:passageBytes], '\n') + 1
			if end < passageBytes/3 {
				end = strings.LastIndexAny(text[:passageBytes], " ,。") + 1
			}
			if end < passageBytes/3 {
				end = passageBytes
			}
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end++
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
		yield(text)
	}
}

// termsOf returns each word of a query, and the parts of those that have parts.
func termsOf(query string) (terms []*term) {
	const mostTerms = 48
	add := func(text string, weight float64) {
		isNew := !slices.ContainsFunc(terms, func(t *term) bool { return t.text == text })
		if text != "" && isNew && len(terms) < mostTerms {
			terms = append(terms, &term{text: text, weight: weight})
		}
	}
	words := strings.Fields(strings.ToLower(query))
	for _, word := range words {
		add(strings.TrimFunc(word, isSeparator), 1)
	}
	if len(terms) == 0 {
		add(query, 1) // it is all punctuation, as an operator is
	}
	for _, word := range words {
		parts := partsOf(word)
		for _, part := range parts {
			add(part, 1/float64(len(parts)+1))
		}
	}
	return terms
}

// partsOf splits a path or an identifier at its punctuation. A script without
// spaces shows no words, so every two letters in a row count as one.
func partsOf(word string) (parts []string) {
	for part := range strings.FieldsFuncSeq(word, isSeparator) {
		letters := []rune(part)
		if !slices.ContainsFunc(letters, isUnspaced) {
			parts = append(parts, part)
			continue
		}
		for i := 1; i < len(letters); i++ {
			parts = append(parts, string(letters[i-1:i+1]))
		}
	}
	return parts
}

func isSeparator(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }

func isUnspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer,
		unicode.Myanmar)
}
