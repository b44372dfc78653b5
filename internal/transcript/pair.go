package transcript

import "slices"

// pair links calls with their results and divides the rows into rounds.
func (t *Transcript) pair() {
	waiting := map[string][]*Block{}
	open := 0 // unanswered calls in the newest round
	for i, row := range t.Rows {
		if i == 0 || t.startsRound(row, open) {
			t.Rounds, open = append(t.Rounds, Round{From: i}), 0
		}
		for _, b := range row.Blocks {
			switch {
			case b.answers:
				if t.answer(b, waiting) {
					open--
				}
			case b.Kind == Call, b.Kind == Opaque && b.id != nil:
				waiting[string(b.id)] = append(waiting[string(b.id)], b)
				open++
			}
		}
		t.Rounds[len(t.Rounds)-1].To = i + 1
	}
}

func (t *Transcript) startsRound(row *Row, open int) bool {
	if row.Role != RoleAssistant {
		return !row.Answers()
	}
	continuesTurn := t.Rows[row.Index-1].Role == RoleAssistant && (t.syntax.itemized || open > 0)
	return !continuesTurn
}

// answer pairs a result with the first waiting call of its id in the newest
// round. Failing that it takes an older one, and the rounds between them join.
func (t *Transcript) answer(result *Block, waiting map[string][]*Block) bool {
	calls, from := waiting[string(result.id)], t.Rounds[len(t.Rounds)-1].From
	at, _ := slices.BinarySearchFunc(calls, from, func(call *Block, row int) int { return call.Row.Index - row })
	if at == len(calls) {
		if len(calls) == 0 || len(result.id) == 0 {
			return t.answerByPosition(result, waiting)
		}
		at--
	}
	call := calls[at]
	call.Pair, result.Pair = result, call
	// Older calls of this id were never answered, and now never will be.
	if rest := calls[at+1:]; len(rest) > 0 {
		waiting[string(result.id)] = rest
	} else {
		delete(waiting, string(result.id))
	}
	for t.Rounds[len(t.Rounds)-1].From > call.Row.Index {
		t.Rounds = t.Rounds[:len(t.Rounds)-1]
	}
	return true
}

// answerByPosition gives a result that has no id to the next unanswered call of its round.
func (t *Transcript) answerByPosition(result *Block, waiting map[string][]*Block) bool {
	if len(result.id) > 0 || result.Index == 0 {
		return false
	}
	next := t.Rows[t.Rounds[len(t.Rounds)-1].From].Blocks[0].Index
	if previous := t.Blocks[result.Index-1]; previous.answers {
		if previous.Pair == nil {
			return false
		}
		next = previous.Pair.Index + 1
	}
	for _, call := range t.Blocks[next:result.Index] {
		if call.Kind == Call && call.Pair == nil {
			call.Pair, result.Pair = result, call
			delete(waiting, string(call.id))
			return true
		}
	}
	return false
}

// Unfinished reports whether the last round still waits for something: a
// call's result, or what its reasoning leads to.
func (t *Transcript) Unfinished() bool {
	blocks := t.BlocksOf(t.Rounds[len(t.Rounds)-1])
	return blocks[len(blocks)-1].Kind == Reasoning || slices.ContainsFunc(blocks, (*Block).Waiting)
}

// Waiting reports whether the block is a call that has no result.
func (b *Block) Waiting() bool {
	return b.Pair == nil && !b.answers && (b.Kind == Call || b.Kind == Opaque && b.id != nil)
}
