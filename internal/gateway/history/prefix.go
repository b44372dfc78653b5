package history

import (
	"bytes"
	"errors"
	"slices"

	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Prefix is what the provider is sent in the place of a request's first turns. The zero value replaces nothing.
type Prefix struct {
	// Covers counts the agent's own turns that it stands for.
	Covers int             `msgpack:"covers"`
	Rows   []rawjson.Value `msgpack:"rows"`
	Tokens int             `msgpack:"tokens"`
	// Texts holds the hash of each result and user text in the rows, which tells whether a text is still there.
	Texts []uint64 `msgpack:"texts"`
}

// Bytes is about the memory that the prefix takes.
func (p Prefix) Bytes() int {
	total := 0
	for _, row := range p.Rows {
		total += len(row)
	}
	return total
}

// Prompt is a body for the provider.
type Prompt struct {
	Body   []byte
	Tokens int
	// PutBack counts the texts that were put back in answer to the agent's latest calls.
	PutBack int
}

// Join returns the request with the prefix in place. With the zero prefix, that is the very bytes that came in.
func (r *Request) Join(p Prefix) Prompt { return r.join(p, len(r.turns)) }

// Lasting is the body that a compaction starts from: the prefix, and the turns after it that a new one can cover.
func (r *Request) Lasting(p Prefix) []byte { return r.join(p, r.lasting).Body }

func (r *Request) join(p Prefix, turns int) Prompt {
	if p.Covers == 0 && turns == len(r.turns) {
		return Prompt{Body: r.body, Tokens: r.Tokens()}
	}
	newer := r.putBack(p, turns)
	rows := slices.Concat(transcript.RawRows(r.t.Rows[:r.t.PromptRows()]), p.Rows, newer.rows)
	if mark := lastCacheMark(r.turns[:p.Covers]); mark != nil {
		last := len(rows) - len(newer.rows) - 1
		rows[last] = withCacheMark(rows[last], mark)
	}
	return Prompt{Body: r.t.Rewrite(rows, nil), Tokens: r.Fixed() + p.Tokens + newer.tokens, PutBack: newer.inLastRound}
}

// PrefixOf takes the output of a compaction of the request's first so many turns.
func (r *Request) PrefixOf(output []byte, covers int) (Prefix, error) {
	t, err := r.parse(output)
	if err != nil {
		return Prefix{}, err
	}
	turns := t.Rows[t.PromptRows():]
	if len(turns) == 0 {
		return Prefix{}, errors.New("the output has no turns")
	}
	p := Prefix{Covers: covers, Tokens: tokensOf(turns)}
	for _, row := range transcript.RawRows(turns) {
		p.Rows = append(p.Rows, bytes.Clone(withoutCacheMarks(row))) // or it would keep the whole output in memory
	}
	for _, b := range t.Blocks {
		if b.Kind == transcript.Result || b.IsText(transcript.RoleUser) {
			p.Texts = append(p.Texts, b.Hash)
		}
	}
	return p, nil
}

// Extend returns a prefix that covers the whole request, for the moment at which a cut is applied. Later
// requests can then be joined to it unedited: all thinking that they add was signed over this very prefix.
// Old tool images leave if the body would come near maxBytes.
func (r *Request) Extend(p Prefix, maxBytes int) (Prefix, error) {
	body := r.Lasting(p)
	t, err := r.parse(body)
	if err != nil {
		return Prefix{}, err
	}
	const nearPercent, goalPercent = 75, 50
	if len(body) > maxBytes/100*nearPercent {
		removeImages(t, len(body)-maxBytes/100*goalPercent)
	}
	if !draft.KeepsThinking(t, r.options.Thinking) {
		for _, b := range t.Blocks {
			if b.Signed {
				t.Remove(b) // it was signed over other messages than now precede it
			}
		}
	}
	var layout transcript.Layout
	if at := t.PromptRows() + len(p.Rows); len(p.Rows) > 0 && at < len(t.Rows) {
		layout.Seam = t.Rows[at]
	}
	return r.PrefixOf(t.Encode(layout), r.Turns())
}

func (r *Request) parse(body []byte) (*transcript.Transcript, error) {
	t, err := transcript.ParseOutput(body, r.t.Format)
	if err == nil {
		t.Measure()
	}
	return t, err
}
