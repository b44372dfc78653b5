package splice

import (
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Joint puts compacted turns in the place of a transcript's first ones.
type Joint struct {
	// Whole is the transcript as the agent has it. Older stands for its rows before Covers.
	Whole  *transcript.Transcript
	Covers int
	// Prompt holds the system rows, Older the compacted turns with no cache mark, and Newer the turns after them.
	Prompt, Older, Newer []rawjson.Value
	// System replaces a system prompt outside the list, unless it is nil.
	System rawjson.Value
}

// Body writes the rows one after another. Agents move their cache marks on every
// request, so the compacted turns get the last mark that the replaced ones now have.
func (j Joint) Body() []byte {
	older := slices.Clone(j.Older)
	j.Whole.MoveCacheMark(j.Whole.Rows[min(j.Whole.PromptRows(), j.Covers):j.Covers], older)
	return j.Whole.Rewrite(slices.Concat(j.Prompt, older, j.Newer), j.System)
}

// Layout mends the place where the two sides meet, given the parsed body. Compacted turns
// may end with a user row that holds the todos, or with a system row that has to move on.
func (j Joint) Layout(joined *transcript.Transcript) (layout transcript.Layout) {
	if len(j.Older) == 0 || len(j.Newer) == 0 {
		return layout
	}
	seam := len(j.Prompt) + len(j.Older)
	last := joined.Rows[seam-1].Role
	if last == transcript.RoleSystem || last != j.Whole.Rows[j.Covers-1].Role {
		layout.Seam = joined.Rows[seam]
	}
	return layout
}
