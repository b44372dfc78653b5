package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

// validate reads the output afresh, as the next compaction would, and checks it
// against the input. It returns the size and the skills that it found.
func (j *job) validate(output []byte) (int, []events.Skill, error) {
	t, err := transcript.Parse(output, j.t.Format)
	if err != nil {
		return 0, nil, fmt.Errorf("it is unreadable: %w", err)
	}
	defer t.Release()
	t.Measure()
	size, flaws := t.Tokens(), t.Flaws()
	for _, flaw := range slices.Sorted(maps.Keys(flaws)) {
		if flaws[flaw] > j.inputFlaws[flaw] {
			return 0, nil, fmt.Errorf("it adds %s", flaw)
		}
	}
	out := surveyOf(t, j.request)
	return size, out.skillStates(j.survey), errors.Join(j.checkSealed(out), j.checkWords(out), j.checkSkills(out), j.checkTodos(out))
}

// checkSealed requires calls, reasoning and opaque blocks to be the input's, in
// order, and those that may never leave to be there.
func (j *job) checkSealed(out *survey) error {
	sealed := func(b *transcript.Block) bool {
		return b.Kind != transcript.Text && b.Kind != transcript.Result && b.Kind != transcript.Media && (b.Kind != transcript.Reasoning || b.Chars > 0)
	}
	lastRow := j.t.Groups[len(j.t.Groups)-1].From
	written := slices.DeleteFunc(slices.Clone(out.t.Blocks), func(b *transcript.Block) bool { return !sealed(b) })
	// From the end, so that a waiting call is matched before an older twin of it.
	for _, b := range slices.Backward(j.t.Blocks) {
		last := len(written) - 1
		switch {
		case !sealed(b):
		case last >= 0 && written[last].Hash == b.Hash && written[last].Tool == b.Tool && written[last].Kind == b.Kind:
			written = written[:last]
		case b.Kind == transcript.Anchor, b.Kind == transcript.Call && b.Row.Index >= lastRow:
			return fmt.Errorf("it lost the %s of message %d", b.Kind, b.Row.Index+1)
		}
	}
	if len(written) > 0 {
		return errors.New("it rewrote a call or reasoning")
	}
	return nil
}

// checkWords requires the system prompt and the latest request to be there
// byte for byte, and all that was said as well unless a summary stands for it.
func (j *job) checkWords(out *survey) error {
	var cursors [transcript.RoleTool + 1]struct {
		next int
		rest []byte
	}
	for _, b := range j.t.Blocks {
		spoken := j.items[b.Index].class == words || b.Row.Role == transcript.RoleAssistant
		required := b.Row.Role == transcript.RoleSystem || spoken && (!j.summarized || b.Row == j.latest)
		if b.Kind != transcript.Text || !required || b.Blank() {
			continue
		}
		cursor, text := &cursors[b.Row.Role], b.Escaped().Inner()
		for {
			var found bool
			if _, cursor.rest, found = bytes.Cut(cursor.rest, text); found {
				break
			}
			if cursor.next == len(out.t.Blocks) {
				return fmt.Errorf("it lost the text of message %d", b.Row.Index+1)
			}
			if candidate := out.t.Blocks[cursor.next]; candidate.IsText(b.Row.Role) {
				cursor.rest = candidate.Escaped().Inner()
			}
			cursor.next++
		}
	}
	return nil
}

func (j *job) checkSkills(out *survey) error {
	for _, s := range j.skills {
		now := out.byName[[2]string{s.Name, s.File}]
		if now == nil || !now.wasAvailable && len(now.markers) == 0 && !now.markedInHandoff {
			return errors.New("it lost a skill and left no marker")
		}
	}
	return nil
}

func (j *job) checkTodos(out *survey) error {
	if j.request.Options.Snapshot == events.Off || len(j.todos.items) == 0 {
		return nil
	}
	// A line of a todo may have been indented so as not to end the block.
	same := func(a, b events.Todo) bool { return slices.Equal(strings.Fields(a.Content), strings.Fields(b.Content)) }
	if !slices.EqualFunc(j.todos.items, out.todos.snapshot, same) {
		return errors.New("it lost an open todo")
	}
	return nil
}
