// Package tokens estimates how many tokens a model reads, in one pass and with no vocabulary.
//
// A small state machine follows the way o200k splits text into words, digit
// groups, punctuation and space, and charges each byte a fraction of a token.
package tokens

import "math"

// unit is one token in the table's fixed-point arithmetic.
const unit = 1 << 10

var standard = compile(o200k)

// Estimate returns the approximate o200k token count of UTF-8 text.
func Estimate[Text string | []byte](text Text) int {
	return (charge(standard, text) + unit - 1) / unit
}

// Prefix returns the longest start of text that is estimated at limit tokens or fewer.
// It never splits a character.
func Prefix(text string, limit int) string {
	var at uint16
	for i, total := 0, 0; i < len(text); i++ {
		move := standard.moves[at+uint16(standard.classes[text[i]])]
		// Only a character's first byte costs anything.
		if total += int(move.cost); total > limit*unit && move.cost > 0 {
			return text[:i]
		}
		at = move.next
	}
	return text
}

// Suffix returns an end of text that is estimated at limit tokens or fewer.
func Suffix(text string, limit int) string {
	const generousBytesPerToken = 8
	text = text[max(0, len(text)-max(0, limit)*generousBytesPerToken):]
	for {
		for len(text) > 0 && classify(text[0]) == continuation {
			text = text[1:]
		}
		excess := Estimate(text) - max(0, limit)
		if excess <= 0 {
			return text
		}
		text = text[max(1, len(Prefix(text, excess))):]
	}
}

// table is the state machine, flattened: a state is the offset of its row of moves.
type table struct {
	classes [256]class
	moves   []move
}

type move struct{ next, cost uint16 }

func charge[Text string | []byte](t *table, text Text) int {
	var at uint16
	total, moves := 0, t.moves
	for i := range len(text) {
		move := moves[at+uint16(t.classes[text[i]])]
		total += int(move.cost)
		at = move.next
	}
	return total
}

// compile tabulates the rules for every state that they can reach.
func compile(prices prices) *table {
	var t table
	for b := range t.classes {
		t.classes[b] = classify(byte(b))
	}
	states := []state{{last: newline}}
	offsets := map[state]uint16{states[0]: 0}
	for i := 0; i < len(states); i++ {
		for c := range classCount {
			next, cost := prices.step(states[i], c)
			if _, known := offsets[next]; !known {
				offsets[next] = uint16(len(states)) * uint16(classCount)
				states = append(states, next)
			}
			t.moves = append(t.moves, move{offsets[next], uint16(math.Round(cost * unit))})
		}
	}
	return &t
}
