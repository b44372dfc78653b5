package transcript

import (
	"bytes"
	"slices"
)

// pairer links calls with their results, one row at a time.
type pairer struct {
	t *Transcript
	// waiting holds the calls that have no result yet, by id and oldest first.
	waiting map[string][]*Block
	// open counts the unanswered calls in the newest round.
	open int
	// running holds the calls whose latest result said that more may follow, by id.
	running map[string]*Block
	// named holds the newest round's unanswered Gemini calls, by tool. Their ids are optional.
	named map[string][]*Block
}

// pairCalls links calls with their results and divides the rows into rounds.
func pairCalls(t *Transcript) {
	p := pairer{t: t, waiting: map[string][]*Block{}, running: map[string]*Block{}}
	for i, row := range t.Rows {
		if i == 0 || p.startsRound(row) {
			t.Rounds = append(t.Rounds, Round{From: i})
			p.open = 0
			p.named = nil
		}
		for _, b := range row.Blocks {
			switch {
			case b.answers:
				p.addResult(b)
			case b.Waiting():
				p.addCall(b)
			}
		}
		t.Rounds[len(t.Rounds)-1].To = i + 1
	}
}

func (p *pairer) addCall(call *Block) {
	p.open++
	if call.byProgram {
		// The program and all the calls that it makes are one step, however many rows they take.
		program := call.raw.Get("caller").Get("tool_id").Inner()
		if waiting := p.waiting[string(program)]; len(waiting) > 0 {
			p.joinRoundsFrom(waiting[len(waiting)-1].Row)
		}
	}
	if !p.t.syntax.pairsByName {
		p.waiting[string(call.id)] = append(p.waiting[string(call.id)], call)
		return
	}
	if p.named == nil {
		p.named = map[string][]*Block{}
	}
	name := call.pairName()
	p.named[name] = append(p.named[name], call)
}

func (p *pairer) addResult(result *Block) {
	earlier := p.running[string(result.id)]
	switch {
	case p.pairByName(result), !p.t.syntax.pairsByName && p.pairByID(result):
		p.open--
	case earlier != nil:
		// The rounds between them stay apart, or a long job would make one round of the whole session.
		result.Pair = earlier
		result.FollowUp = true
	default:
		return
	}
	if result.Running && len(result.id) > 0 {
		p.running[string(result.id)] = result.Pair
	} else if earlier != nil {
		delete(p.running, string(result.id))
	}
	if result.Pinned || result.Pair.Pinned {
		result.pin()
	}
}

// pairByName pairs a Gemini result with a call of its tool: the one with its id, or else the first.
func (p *pairer) pairByName(result *Block) bool {
	if p.named == nil {
		return false
	}
	name := result.pairName()
	calls := p.named[name]
	if len(calls) == 0 {
		return false
	}
	// Results come in or near the order of their calls, and a bound keeps a huge turn linear.
	const reach = 256
	hasID := func(call *Block) bool { return bytes.Equal(call.id, result.id) }
	at := max(0, slices.IndexFunc(calls[:min(len(calls), reach)], hasID))
	result.Pair = calls[at]
	result.Pair.Pair = result
	copy(calls[1:], calls[:at])
	p.named[name] = calls[1:]
	return true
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
	p.joinRoundsFrom(call.Row)
	return true
}

// joinRoundsFrom makes one round of all from the one that holds the row.
func (p *pairer) joinRoundsFrom(row *Row) {
	for p.t.Rounds[len(p.t.Rounds)-1].From > row.Index {
		p.t.Rounds = p.t.Rounds[:len(p.t.Rounds)-1]
	}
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

// Unfinished reports whether nothing may be added after the last round. It waits for a call's result,
// or it ends with the assistant's own row, which the model is to continue.
func (t *Transcript) Unfinished() bool {
	blocks := t.BlocksOf(t.Rounds[t.LastRound()])
	isAnchor := func(b *Block) bool { return b.Kind == Anchor } // text before one would be hidden
	continues := blocks[len(blocks)-1].Row.Role == RoleAssistant && !slices.ContainsFunc(blocks, isAnchor) &&
		!t.Rows[len(t.Rows)-1].isTrigger
	return continues || slices.ContainsFunc(blocks, (*Block).Waiting)
}

// LastRound is the last round that is more than system messages and settings.
func (t *Transcript) LastRound() int {
	last := len(t.Rounds) - 1
	for last > 0 && t.Rows[t.Rounds[last].From].Role == RoleSystem {
		last--
	}
	return last
}

// Waiting reports whether the block is a call that has no result.
func (b *Block) Waiting() bool {
	return b.Pair == nil && !b.answers && (b.Kind == Call || b.Kind == Opaque && b.id != nil)
}
