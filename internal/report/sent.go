package report

import (
	"html/template"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/transcript"
)

// Sent is what a compacted prompt shows a model in the place of its history.
type Sent struct {
	Handoff string
	Stubs   []change
	Skills  []events.Skill
	Todos   []events.Todo
}

// Compare reads a prompt beside the history that it was made from. It needs no result: a stub names its call.
func Compare(history, prompt []byte, format transcript.Format) (Sent, error) {
	sides, err := readSides(history, prompt, format, events.Options{})
	if err != nil {
		return Sent{}, err
	}
	before, after := sides.input, sides.output
	sent := Sent{Handoff: sides.handoff, Skills: analysis.SkillStates(before, after), Todos: after.Todos.Open}
	originals := map[int]*transcript.Block{}
	for _, call := range before.Calls {
		originals[call.Number] = call.Block.Pair
	}
	for _, call := range after.Calls {
		stub, original := call.Block.Pair, originals[call.Number]
		if stub == nil || original == nil || stub.Tokens() >= original.Tokens() {
			continue
		}
		sent.Stubs = append(sent.Stubs, change{
			Block: client.Block{
				Message:      original.Row.Index + 1,
				TokensBefore: original.Tokens(),
				TokensAfter:  stub.Tokens(),
			},
			Label:    call.Label(),
			Original: summary.Ends(original.Text(), shownTokens),
			Stub:     stub.Text(),
		})
	}
	return sent, nil
}

// Parts returns the templates "style", "handoff" and "stubs", for another page that shows a [Sent].
func Parts() *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{"count": notes.Count}).Parse(page))
}
