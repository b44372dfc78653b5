package history

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/compactd/compactd/internal/recall"
	"github.com/compactd/compactd/internal/transcript"
)

// answerSearches replaces each line with which the agent asks for a search. An answer depends
// only on the prefix and the earlier turns, so each later request gets the same bytes.
func (r *Request) answerSearches(p Prefix, newer *newerTurns) {
	for i, row := range r.turns[p.Covers : p.Covers+len(newer.rows)] {
		for _, b := range row.Blocks {
			questions := recall.QuestionsIn(b)
			if len(questions) == 0 {
				continue
			}
			newer.replace(b, recall.WithAnswers(b.Text(), questions, func(query string) string {
				answer := r.answer(p, p.Covers+i, b.Pair, query)
				if row.Index > r.lastAnswer() {
					newer.answers = append(newer.answers, answer)
				}
				return answer
			}))
		}
	}
}

// answer searches what precedes a call, whose result is in the given turn.
func (r *Request) answer(p Prefix, turn int, call *transcript.Block, query string) string {
	key := sha256.Sum256(fmt.Append(nil, r.keys.privateKey(turn+1), call.Index, p.Covers, p.Texts, query))
	if answer, found := r.origin.Memory.answers.Get(key); found {
		return answer
	}
	history := slices.Clone(r.history().Before(call))
	inPrefix := map[uint64]bool{}
	for _, hash := range p.Texts {
		inPrefix[hash] = true
	}
	for i, entry := range history {
		history[i].IsVisible = entry.Block.Row.Index >= r.turns[p.Covers].Index || inPrefix[entry.Block.Hash]
	}
	answer := history.Answer(query)
	r.origin.Memory.answers.Add(key, answer)
	return answer
}
