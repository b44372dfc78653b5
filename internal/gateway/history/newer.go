package history

import (
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// newerTurns are the turns after a prefix, as the provider is to see them.
type newerTurns struct {
	t *transcript.Transcript
	// first is the index in t of the first of the rows.
	first  int
	rows   []rawjson.Value
	tokens int
	// edits is nil while the rows are the agent's own.
	edits *transcript.Overlay
	// putBack and answers are what was done for the last round.
	putBack int
	answers []string
}

func (r *Request) newerTurns(p Prefix, upTo int) *newerTurns {
	turns := r.turns[p.Covers:upTo]
	first := r.t.PromptRows() + p.Covers
	newer := &newerTurns{t: r.t, first: first, rows: transcript.RawRows(turns), tokens: tokensOf(turns)}
	// The analysis and its buffer serve one goroutine at a time.
	r.analysing.Lock()
	defer r.analysing.Unlock()
	r.putBack(p, newer)
	r.answerSearches(p, newer)
	return newer
}

func (n *newerTurns) replace(b *transcript.Block, text string) {
	if n.edits == nil {
		n.edits = n.t.Edit()
	}
	n.tokens -= n.edits.Tokens(b)
	n.edits.Replace(b, text)
	n.tokens += n.edits.Tokens(b)
	n.rows[b.Row.Index-n.first] = n.edits.EncodeRow(b.Row)
}
