package record

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/toolcall"
)

const (
	maxNoteBytes = 420
	// codeBlock stands for a block of code among sentences.
	codeBlock = "```"
)

// findingIn returns the last run of sentences that state something, or "" if no part of it that fits in a note
// makes sense alone. If the writer goes on to say what remains to be done, the note does too: without that,
// "it works" would read as finished work.
func findingIn(text string) string {
	sentences := sentencesOf(secrets.Mask(text))
	from, to := lastStatements(sentences)
	if from == to {
		return ""
	}
	remaining := ""
	if at := slices.IndexFunc(sentences[to:], saysWhatRemains); at >= 0 {
		remaining = " " + strings.TrimRight(sentences[to+at], ":.") + "."
	}
	size := len(strings.Join(sentences[from:to], " ")) + len(remaining)
	// What the first sentence refers to is known only if nothing came before it but a call's result.
	isCut := from > 0 && sentences[from-1] == codeBlock
	for from < to && (size > maxNoteBytes || isCut && leansOnEarlier(sentences[from])) {
		size -= len(sentences[from]) + 1
		from++
		isCut = true
	}
	if from == to {
		return ""
	}
	return strings.Join(strings.Fields(strings.Join(sentences[from:to], " ")+remaining), " ")
}

// lastStatements returns the bounds of the last run of sentences that state something.
// A sentence before a colon needs what follows it.
func lastStatements(sentences []string) (from, to int) {
	for i, sentence := range slices.Backward(sentences) {
		isOpen := strings.HasSuffix(sentence, ":") || strings.HasSuffix(sentence, "：")
		switch {
		case states(sentence) && from < to:
			from = i
		case states(sentence) && !isOpen:
			from = i
			to = i + 1
		case isOpen:
			to = from // what followed was the announced plan
		case from < to:
			return from, to
		}
	}
	return from, to
}

// states is false for code, questions, exclamations, announcements and what the writer would do if.
func states(sentence string) bool {
	const longestExclamation = 30
	isExclamation := strings.HasSuffix(sentence, "!") && len(sentence) < longestExclamation
	isIntention := containsAny(sentence, "I'll ", "I’ll ", "I'd ", "I’d ", "I would ", "I will ")
	return sentence != codeBlock && !strings.HasSuffix(sentence, "?") && !isExclamation && !isIntention &&
		!toolcall.IsAnnouncement(sentence)
}

func saysWhatRemains(sentence string) bool {
	return containsAny(sentence, "need to ", "have to ", " still ", " not yet ", " the actual ", " the real ") &&
		!strings.HasSuffix(sentence, "?")
}

// leansOnEarlier reports whether a sentence is an item of a list, or starts by pointing back.
func leansOnEarlier(sentence string) bool {
	first, _, _ := strings.Cut(sentence, " ")
	switch strings.TrimRight(first, ",") {
	case "This", "That", "These", "Those", "It", "It's", "That's", "They", "So", "But", "And", "Also", "However",
		"Therefore", "Thus", "Then", "Instead", "Otherwise", "Which", "Both", "-", "*":
		return true
	}
	return '0' <= sentence[0] && sentence[0] <= '9' && strings.HasSuffix(first, ".")
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// sentencesOf splits prose at the ends of lines and sentences, and puts [codeBlock] for each block of code.
func sentencesOf(text string) (sentences []string) {
	inCode := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		isFence := strings.HasPrefix(line, "```")
		inCode = inCode != isFence
		if isFence && inCode {
			sentences = append(sentences, codeBlock)
		}
		if isFence || inCode {
			continue
		}
		start := 0
		for at := 3; at < len(line)-2; at++ { // from 3, since "12." numbers an item
			endsSentence := line[at] == '.' || line[at] == '!' || line[at] == '?'
			if endsSentence && line[at+1] == ' ' && (line[at+2] < 'a' || line[at+2] > 'z') {
				sentences = append(sentences, line[start:at+1])
				start = at + 2
			}
		}
		if start < len(line) {
			sentences = append(sentences, line[start:])
		}
	}
	return sentences
}
