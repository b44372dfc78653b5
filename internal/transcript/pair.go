package transcript

import "slices"

// pairer links calls with their results, one row at a time.
type pairer struct {
	t *Transcript
	// waiting holds the calls that have no result yet, by id and oldest first.
	waiting map[string][]*Block
	// open counts the unanswered calls in the newest round.
	open int
}

// pairCalls links calls with their results and divides the rows into rounds.
func pairCalls(t *Transcript) {
	p := pairer{t: t, waiting: map[string][]*Block{}}
	for i, row := range t.Rows {
		if i == 0 || p.startsRound(row) {
			t.Rounds = append(t.Rounds, Round{From: i})
			p.open = 0
		}
		for _, b := range row.Blocks {
			switch {
			case b.answers:
				paired := p.pairByID(b)
				if paired {
					p.open--
				}
			case b.Waiting():
				p.waiting[string(b.id)] = append(p.waiting[string(b.id)], b)
				p.open++
			}
		}
		t.Rounds[len(t.Rounds)-1].To = i + 1
	}
}

func (p *pairer) startsRound(row *Row) bool {
	if row.Role != RoleAssistant {
		return !row.Answers()
	}
	continuesTurn := p.t.Rows[row.Index-1].Role == RoleAssistant && (p.t.syntax.itemized || p.open > 0)
	return !continuesTurn
}

// pairByID pairs a result with the first waiting call of its id in the newest
// round. Failing that it takes an older one, and the rounds between them join.
func (p *pairer) pairByID(result *Block) bool {
	calls := p.waiting[string(result.id)]
	from := p.t.Rounds[len(p.t.Rounds)-1].From
	at, _ := slices.BinarySearchFunc(calls, from, func(call *Block, row int) int { return call.Row.Index - row })
	if at == len(calls) {
		if len(calls) == 0 || len(result.id) == 0 {
			return p.pairByPosition(result)
		}
		at--
	}
	call := calls[at]
	call.Pair = result
	result.Pair = call
	// Older calls of this id were never answered, and now never will be.
	if rest := calls[at+1:]; len(rest) > 0 {
		p.waiting[string(result.id)] = rest
	} else {
		delete(p.waiting, string(result.id))
	}
	for p.t.Rounds[len(p.t.Rounds)-1].From > call.Row.Index {
		p.t.Rounds = p.t.Rounds[:len(p.t.Rounds)-1]
	}
	return true
}

// pairByPosition gives a result that has no id to the next unanswered call of its round.
func (p *pairer) pairByPosition(result *Block) bool {
	if len(result.id) > 0 || result.Index == 0 {
		return false
	}
	next := p.t.Rows[p.t.Rounds[len(p.t.Rounds)-1].From].Blocks[0].Index
	if previous := p.t.Blocks[result.Index-1]; previous.answers {
		if previous.Pair == nil {
			return false
		}
		next = previous.Pair.Index + 1
	}
	for _, call := range p.t.Blocks[next:result.Index] {
		if call.Kind == Call && call.Pair == nil {
			call.Pair = result
			result.Pair = call
			delete(p.waiting, string(call.id))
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
