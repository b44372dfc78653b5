package analysis

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// prose is lower-case text that may name skills.
type prose struct {
	text string
	// lacks holds each word that is in some skill's name but not in the text. A name with
	// such a word cannot be in the text, so it needs no search.
	lacks map[string]bool
}

func proseOf(text string, skills []*Skill) prose {
	p := prose{text, map[string]bool{}}
	for _, s := range skills {
		for word := range wordsOf(strings.ToLower(s.Name + " " + spaced.Replace(s.Name))) {
			p.lacks[word] = true
		}
	}
	for word := range wordsOf(text) {
		delete(p.lacks, word)
	}
	return p
}

// A hyphen joins words, so "doc-builder" does not name the skill "doc".
func joins(r rune) bool {
	return r == '-' || r == '_' || unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}

func wordsOf(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return !joins(r) })
}

// names reports whether the text holds the name as a whole word.
func (p prose) names(name string) bool {
	name = strings.ToLower(name)
	for word := range wordsOf(name) {
		if p.lacks[word] {
			return false
		}
	}
	for from := 0; ; {
		at := strings.Index(p.text[from:], name)
		if at < 0 || name == "" {
			return false
		}
		before, _ := utf8.DecodeLastRuneInString(p.text[:from+at])
		after, _ := utf8.DecodeRuneInString(p.text[from+at+len(name):])
		if !joins(before) && !joins(after) {
			return true
		}
		from += at + 1
	}
}

var spaced = strings.NewReplacer("-", " ", "_", " ")

// refersTo is a looser [prose.names], since a needless reload costs little: "tools/doc-builder" is also "doc builder".
func (p prose) refersTo(name string) bool {
	short := name[strings.LastIndexAny(name, "/:")+1:]
	return p.names(name) || p.names(short) || p.names(spaced.Replace(short))
}
