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
	var last move
	total := 0
	for i := range len(text) {
		last = standard.next(last, text[i])
		total += last.cost()
		// Only a character's first byte costs anything, so the cut falls between characters.
		if total > limit*unit && last.cost() > 0 {
			return text[:i]
		}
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
	// moves has room for any offset, which spares a bounds check for each byte.
	moves [1 << 16]move
}

// move is the next state and the cost of the byte that leads there, in one word so that one load fetches both.
type move uint32

func (m move) state() uint16 { return uint16(m) }
func (m move) cost() int     { return int(m >> 16) }

func (t *table) next(last move, b byte) move { return t.moves[last.state()+uint16(t.classes[b])] }

// charge returns the cost of a text. Each move depends on the one before it, so the text is read
// as four lanes at once, which the processor overlaps.
func charge[Text string | []byte](t *table, text Text) int {
	n := len(text) / 4
	first := text[:n]
	second := text[n:][:n]
	third := text[2*n:][:n]
	fourth := text[3*n:][:n]
	var a, b, c, d move
	total := 0
	for i := range n {
		a = t.next(a, first[i])
		b = t.next(b, second[i])
		c = t.next(c, third[i])
		d = t.next(d, fourth[i])
		total += a.cost() + b.cost() + c.cost() + d.cost()
	}

	// Each lane began as if at the start of a text. It is read again from where the one
	// before it ended, until the two readings agree. That takes a word or two.
	right := a
	for lane, end := range [...]move{b, c, d} {
		var wrong move
		for i := (lane + 1) * n; i < (lane+2)*n && right.state() != wrong.state(); i++ {
			right = t.next(right, text[i])
			wrong = t.next(wrong, text[i])
			total += right.cost() - wrong.cost()
		}
		if right.state() == wrong.state() {
			right = end
		}
	}
	for i := 4 * n; i < len(text); i++ {
		right = t.next(right, text[i])
		total += right.cost()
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
			t.moves[i*int(classCount)+int(c)] = move(offsets[next]) | move(math.Round(cost*unit))<<16
		}
	}
	return &t
}
