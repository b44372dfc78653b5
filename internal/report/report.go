// Package report draws what a compaction did as one self-contained page.
package report

import (
	"bytes"
	_ "embed" // for the page
	"html/template"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/notes"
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
}

type segment struct {
	Kind    string
	Tokens  int
	Percent float64
}

type step struct {
	client.Phase
	Saved   int
	Percent float64
}

// HTML returns the page for a file's results, whose requests must have set Options.Explain.
func HTML(title string, results []*client.Result) ([]byte, error) {
	sessions := make([]session, len(results))
	for i, r := range results {
		sessions[i] = session{
			Result: r, Steps: steps(r),
			Before: bar(r, r.TokensBefore, func(b client.Block) int { return b.TokensBefore }),
			After:  bar(r, r.TokensAfter, func(b client.Block) int { return b.TokensAfter }),
		}
	}
	parsed, err := template.New("page").Funcs(template.FuncMap{"count": notes.Count, "change": change}).Parse(page)
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = parsed.Execute(&html, map[string]any{"Title": title, "Sessions": sessions})
	return html.Bytes(), err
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

func steps(r *client.Result) []step {
	steps := make([]step, len(r.Phases))
	before := r.TokensBefore
	for i, phase := range r.Phases {
		saved := before - phase.TokensAfter
		steps[i] = step{phase, saved, percent(saved, r.TokensBefore-r.TokensAfter)}
		before = phase.TokensAfter
	}
	return steps
}

func percent(part, whole int) float64 {
	return min(100, max(0, 100*float64(part)/float64(max(1, whole))))
}

// change says in a word what the compaction did to a block.
func change(b client.Block) string {
	switch {
	case b.Phase == "":
		return "kept"
	case b.TokensAfter == 0:
		return "removed"
	}
	return "shortened"
}
