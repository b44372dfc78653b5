package notes

import "strings"

const (
	numberingPrefix = "The calls below are "
	numberingSuffix = " and on."
)

// Numbering gives each call of a compacted transcript the number that it had in the whole session, so that
// a reference means the same after any number of compactions. It is a list of ranges, of which the last
// has no end. The nil value counts from 1.
type Numbering []Range

// Range is the numbers from First to Last.
type Range struct{ First, Last int }

// NumberingOf takes the numbers of the calls that stay, in order, and that of the next call to be made.
func NumberingOf(staying []int, next int) (n Numbering) {
	for _, number := range append(staying, next) {
		if last := len(n) - 1; last >= 0 && n[last].Last == number-1 {
			n[last].Last = number
		} else {
			n = append(n, Range{number, number})
		}
	}
	if n[0].First == 1 && len(n) == 1 {
		return nil
	}
	return n
}

// Numbers returns those of the first so many calls.
func (n Numbering) Numbers(calls int) []int {
	numbers := make([]int, 0, calls)
	next := 1
	for _, r := range n {
		for next = r.First; next <= r.Last && len(numbers) < calls; next++ {
			numbers = append(numbers, next)
		}
	}
	for ; len(numbers) < calls; next++ {
		numbers = append(numbers, next)
	}
	return numbers
}

func (n Numbering) String() string {
	if n == nil {
		return ""
	}
	var ranges []string
	for _, r := range n[:len(n)-1] {
		ranges = append(ranges, Reference(r.First, r.Last))
	}
	open := n[len(n)-1].First
	return numberingPrefix + strings.Join(append(ranges, Reference(open, open)), ", ") + numberingSuffix
}

func readNumbering(text string) (n Numbering) {
	for item := range strings.SplitSeq(text, ",") {
		if first, last, found := ReadReference(item); found {
			n = append(n, Range{first, last})
		}
	}
	return n
}
