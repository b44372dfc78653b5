package analysis

import "slices"

// leastInSeries is how often a text must come before it is taken for one that the agent injects again and again.
const leastInSeries = 5

// injected is one text that may belong to a series.
type injected struct {
	// place is where such texts stand, such as in results, and series is how this one opens.
	place, series string
	// row is the text's own. One from an earlier handoff has -1.
	row, tokens int
	// retire takes the text out of force.
	retire func()
}

// retireOldCopies bounds what an agent injects on every turn, such as a hook's context. A rule that is lost
// does more harm than a long prompt, so nothing goes before there are many texts, and they take much room.
func retireOldCopies(texts []injected, threshold int) {
	const longestRule = 50 // tokens
	texts = slices.DeleteFunc(texts, func(text injected) bool { return text.series == "" })
	bySeries := map[[2]string][]injected{}
	for _, text := range texts {
		name := [2]string{text.place, text.series}
		bySeries[name] = append(bySeries[name], text)
	}
	// Texts that open in different ways are known only by their place, and by filling much of the prompt.
	byPlace := map[string][]injected{}
	for _, text := range texts {
		if text.tokens > longestRule && len(bySeries[[2]string{text.place, text.series}]) < leastInSeries {
			byPlace[text.place] = append(byPlace[text.place], text)
		}
	}
	for _, copies := range bySeries {
		keepNewest(copies, threshold/10)
	}
	for _, copies := range byPlace {
		keepNewest(copies[1:], threshold/4) // the first may be what the session started with
	}
}

// keepNewest leaves in force the copies in the newest row, and of the rest the newest that fit in the room.
func keepNewest(copies []injected, room int) {
	if len(copies) < leastInSeries {
		return
	}
	newest := copies[len(copies)-1]
	if copies[0].tokens > 2*newest.tokens {
		copies = copies[1:] // the later ones only amend the first, as in Codex's environment
	}
	for _, text := range slices.Backward(copies) {
		if text.row == newest.row {
			continue
		}
		room -= text.tokens
		if room < 0 {
			text.retire()
		}
	}
}
