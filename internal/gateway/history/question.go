package history

import (
	"slices"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/transcript"
)

// Asking returns the request that asks the agent's own model for a summary: the prompt with the prefix in
// place, which the provider has cached, and the question after it. It returns nil if that would be over the limit.
func (r *Request) Asking(p Prefix, needed *client.SummaryNeeded, limit Size) []byte {
	choices := []int{len(r.turns)}
	if starts := r.stepStarts(); len(starts) > 0 {
		// Without its last step, a request is the one before it.
		choices = append(choices, starts[len(starts)-1])
	}
	for _, turns := range choices {
		messages := r.t.PromptRows() + len(p.Rows) + turns - p.Covers
		if turns < p.Covers || messages < needed.Messages {
			continue
		}
		if prompt := r.join(p, turns); prompt.Tokens <= limit.Tokens && prompt.Bytes <= limit.Bytes {
			if body := r.withQuestion(prompt.Body, r.turns[turns:], needed.Question); body != nil {
				return body
			}
		}
	}
	return nil
}

// AskingOver is [Request.Asking] for a compaction's output, of which the provider has cached nothing.
func (r *Request) AskingOver(output []byte, needed *client.SummaryNeeded) []byte {
	p, err := r.PrefixOf(output, r.Turns())
	if err != nil {
		return nil
	}
	// It gets no cache mark, since no later request would read it.
	body := r.t.Rewrite(slices.Concat(transcript.RawRows(r.t.Rows[:r.t.PromptRows()]), p.Rows), nil)
	return r.withQuestion(body, nil, needed.Question)
}

// withQuestion takes over the cache mark of the turns that were left off a prompt's end.
func (r *Request) withQuestion(prompt []byte, leftOff []*transcript.Row, question string) []byte {
	t, err := r.parse(prompt)
	if err != nil || t.Unfinished() {
		return nil
	}
	rows := transcript.RawRows(t.Rows)
	t.MoveCacheMark(leftOff, rows)
	if t, err = r.parse(t.Rewrite(rows, nil)); err != nil {
		return nil
	}
	return t.WithUserText(question)
}

// AsksForCompaction reports whether the agent's own compactor sent the request.
func (r *Request) AsksForCompaction() bool {
	last := r.t.Rounds[len(r.t.Rounds)-1]
	return r.t.EndsInTrigger() || slices.ContainsFunc(r.t.BlocksOf(last), func(b *transcript.Block) bool {
		return b.IsText(transcript.RoleUser) && agents.AsksForSummary(b.Escaped())
	})
}
