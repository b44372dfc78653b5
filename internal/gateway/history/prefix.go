package history

import (
	"errors"

	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/splice"
	"github.com/compactd/compactd/internal/transcript"
)

// Prefix is what the provider is sent in the place of a request's first turns. The zero value replaces nothing.
type Prefix struct {
	// Covers counts the agent's own turns that it stands for.
	Covers int             `msgpack:"covers"`
	Rows   []rawjson.Value `msgpack:"rows"`
	Tokens int             `msgpack:"tokens"`
	Images int             `msgpack:"images"`
	// Texts holds the hash of each block in the rows, which tells whether a text is still there.
	Texts []uint64 `msgpack:"texts"`
	// Shared is set only in a stored prefix, whose rows lack that data.
	Shared []SharedImage `msgpack:"shared"`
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
	Body []byte
	Size
	// IsRewritten is false if Body is the very bytes that came in.
	IsRewritten bool
	// PutBack counts the texts that were put back for the agent's latest calls, and Answers are those to its searches.
	PutBack int
	Answers []string
}

// Join returns the request with the prefix in place. Searches are answered, also with the zero prefix.
func (r *Request) Join(p Prefix) Prompt { return r.join(p, len(r.turns)) }

// UpTo is the body that a compaction starts from: the prefix, and what it leaves of the first so many turns.
func (r *Request) UpTo(p Prefix, turns int) []byte {
	body := r.join(p, turns).Body
	if r.t.Setting("model") == nil && r.Model != "" && rawjson.Trim(body).IsObject() {
		// Estimates and the policy for thinking depend on the model, which was named in the path.
		return rawjson.Trim(body).With("model", rawjson.Quote(r.Model))
	}
	return body
}

func (r *Request) join(p Prefix, turns int) Prompt {
	images := p.Images + imagesIn(r.turns[p.Covers:turns])
	newer := r.newerTurns(p, turns)
	if p.Covers == 0 && turns == len(r.turns) && newer.edits == nil {
		return Prompt{Body: r.Body, Size: Size{Tokens: r.Tokens(), Bytes: len(r.Body), Images: images}}
	}
	body := r.joint(p, newer.rows).Body()
	size := Size{Tokens: r.Fixed + p.Tokens + newer.tokens, Bytes: len(body), Images: images}
	return Prompt{Body: body, Size: size, IsRewritten: true, PutBack: newer.putBack, Answers: newer.answers}
}

func (r *Request) joint(p Prefix, newer []rawjson.Value) splice.Joint {
	prompt := r.t.Rows[:r.t.PromptRows()]
	return splice.Joint{
		Whole:  r.t,
		Covers: len(prompt) + p.Covers,
		Prompt: transcript.RawRows(prompt),
		Older:  p.Rows,
		Newer:  newer,
	}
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
	p := Prefix{Covers: covers, Rows: transcript.UnmarkedRows(turns), Tokens: tokensOf(turns), Images: imagesIn(turns)}
	for _, b := range t.Blocks {
		if b.Row.Role != transcript.RoleSystem {
			p.Texts = append(p.Texts, b.Hash)
		}
	}
	return p, nil
}

// Extend returns a prefix that covers the whole request, for the moment at which a cut is applied. Later
// requests can then be joined to it unedited: all thinking that they add was signed over this very prefix.
// Old images leave if the prompt would come near the limit on bytes or on images.
func (r *Request) Extend(p Prefix, limit Size, thinking string) (Prefix, error) {
	prompt := r.join(p, r.lasting)
	t, err := r.parse(prompt.Body)
	if err != nil {
		return Prefix{}, err
	}
	excess := Size{Bytes: excessOf(prompt.Bytes, limit.Bytes), Images: excessOf(prompt.Images, limit.Images)}
	edits := t.Edit()
	if excess != (Size{}) {
		removeImages(t, edits, r.analyse(t), excess)
	}
	if !draft.KeepsThinking(t, thinking) {
		edits.RemoveSignedFrom(0)
	}
	joint := r.joint(p, transcript.RawRows(r.turns[p.Covers:r.lasting]))
	return r.PrefixOf(edits.Encode(joint.Layout(t)), r.Turns())
}

// excessOf is how much must go of an amount that is near its limit, so that the next cut is not soon.
func excessOf(amount, limit int) int {
	if amount <= limit-limit/4 {
		return 0
	}
	return amount - limit/2
}

func (r *Request) parse(body []byte) (*transcript.Transcript, error) {
	t, err := transcript.ParseOutput(body, r.t.Format)
	if err == nil {
		t.AssumeModel(r.Model)
		t.Measure()
	}
	return t, err
}
