// Package report draws what a compaction did as one self-contained page.
package report

import (
	"bytes"
	_ "embed" // for the page
	"fmt"
	"slices"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

//go:embed page.html
var page string

// added is the kind for tokens that are in no block: compactd's notes, message framing and tool definitions.
const added = "notes"

var kinds = []string{"system", "user", "assistant", "reasoning", "call", "result", "skill", "other", added}

type session struct {
	*client.Result
	Before, After []segment
	Steps         []step
	Handoff       string
	// Stubs are those of the Changes that were shortened.
	Changes, Stubs []change
}

type segment struct {
	Kind    string
	Tokens  int
	Percent float64
}

type step struct {
	client.Phase
	Edits   bool
	Saved   int
	Percent float64
}

// Compaction is a request, which must have set Options.Explain, and its result. The request may be missing.
type Compaction struct {
	Request client.Request
	Result  *client.Result
}

// HTML returns the page for the compactions of one file.
func HTML(title string, compactions []Compaction) ([]byte, error) {
	sessions := make([]session, len(compactions))
	for i, c := range compactions {
		var err error
		sessions[i], err = describe(c)
		if err != nil {
			return nil, fmt.Errorf("cannot draw the page: %w", err)
		}
	}
	var html bytes.Buffer
	err := Parts().Execute(&html, map[string]any{"Title": title, "Sessions": sessions})
	return html.Bytes(), err
}

func describe(c Compaction) (session, error) {
	r := c.Result
	handoff, changes, err := changesOf(c)
	if err != nil {
		return session{}, err
	}
	return session{
		Result:  r,
		Before:  bar(r, r.TokensBefore, func(b client.Block) int { return b.TokensBefore }),
		After:   bar(r, r.TokensAfter, func(b client.Block) int { return b.TokensAfter }),
		Steps:   steps(r),
		Handoff: handoff,
		Changes: changes,
		Stubs:   slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.Fate != shortened }),
	}, nil
}

func changesOf(c Compaction) (handoff string, changes []change, err error) {
	if c.Request.Transcript == nil {
		return changesOfStored(c.Result)
	}
	format := transcript.Format(c.Result.Format)
	sides, err := readSides(c.Request.Transcript, c.Result.Transcript, format, events.Options(c.Request.Options))
	if err != nil {
		return "", nil, err
	}
	if blocks := len(sides.input.Transcript.Blocks); blocks != len(c.Result.Blocks) {
		return "", nil, fmt.Errorf("the result explains %d blocks and the transcript has %d; "+
			"run the same release as the worker", len(c.Result.Blocks), blocks)
	}
	return sides.handoff, sides.changes(c.Result.Blocks), nil
}

// bar has a segment for every kind, on the scale of the input.
func bar(r *client.Result, total int, tokens func(client.Block) int) []segment {
	byKind := map[string]int{added: total}
	for _, b := range r.Blocks {
		byKind[b.Kind] += tokens(b)
		byKind[added] -= tokens(b)
	}
	segments := make([]segment, len(kinds))
	for i, kind := range kinds {
		segments[i] = segment{kind, max(0, byKind[kind]), percent(byKind[kind], r.TokensBefore)}
	}
	return segments
}

// bookkeeping are the phases that shorten no message. Their counts differ from the phase before only
// because room was held for the handoff, and because the written output is measured afresh.
var bookkeeping = []string{"decode", "estimate", "handoff", "encode", "validate"}

// steps gives each phase that edits its share of what all of them saved.
func steps(r *client.Result) []step {
	steps := make([]step, len(r.Phases))
	before := r.TokensBefore
	total := 0
	for i, phase := range r.Phases {
		steps[i].Phase = phase
		// An output that is no smaller is dropped for the input, and then nothing was saved.
		steps[i].Edits = !slices.Contains(bookkeeping, phase.Name) && r.TokensAfter < r.TokensBefore
		if steps[i].Edits {
			steps[i].Saved = before - phase.TokensAfter
			total += max(0, steps[i].Saved)
		}
		before = phase.TokensAfter
	}
	for i := range steps {
		steps[i].Percent = percent(steps[i].Saved, total)
	}
	return steps
}

func percent(part, whole int) float64 {
	return min(100, max(0, 100*float64(part)/float64(max(1, whole))))
}
