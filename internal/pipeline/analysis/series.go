package analysis

import "slices"

// leastInSeries is how often a text must come before it is taken for one that the agent injects again and again.
const leastInSeries = 3

// injected is one text that may belong to a series.
type injected struct {
	series string
	// row is where it stands. A text from an earlier handoff has -1.
	row, tokens int
	// retire takes the text out of force.
	retire func()
}

// retireOldCopies bounds what an agent injects on every turn, such as a hook's context. Of each series, the
// copies in the newest row stay in force, and the older ones as far as they fit in a twentieth of the threshold.
// So a few short rules that happen to open alike all stay.
func retireOldCopies(texts []injected, threshold int) {
	bySeries := map[string][]injected{}
	for _, text := range texts {
		if text.series != "" {
			bySeries[text.series] = append(bySeries[text.series], text)
		}
	}
	for _, copies := range bySeries {
		if len(copies) < leastInSeries {
			continue
		}
		newestRow := copies[len(copies)-1].row
		room := threshold / 20
		for _, text := range slices.Backward(copies) {
			if text.row == newestRow {
				continue
			}
			room -= text.tokens
			if room < 0 {
				text.retire()
			}
		}
	}
}
