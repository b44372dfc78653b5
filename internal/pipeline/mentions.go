package pipeline

import (
	"path"
	"slices"

	"github.com/compactd/compactd/internal/transcript"
)

// mentions returns the index, having noted on the first call where the agent and the user last used each name.
func (j *job) mentions() *nameIndex {
	if j.index != nil {
		return j.index
	}
	j.index = newNameIndex()
	for _, b := range slices.Backward(j.t.Blocks) {
		if b.Kind != transcript.Call && !b.IsText(transcript.RoleAssistant) && j.items[b.Index].class != words {
			continue
		}
		for text := range namesIn(b) {
			if n := j.index.add(text); n.lastUse == 0 {
				n.lastUse = int32(b.Index)
			}
		}
	}
	return j.index
}

// referredToLater reports whether a later turn uses what an output was about, or a name from its start.
func (j *job) referredToLater(b *transcript.Block) bool {
	const sampled = 1024
	usedLater := func(text []byte) bool {
		for candidate := range namesInText(text) {
			if n := j.mentions().find(candidate); n != nil && int(n.lastUse) > b.Index {
				return true
			}
		}
		return false
	}
	if c := j.items[b.Index].call; c != nil && len(c.Paths) > 0 {
		return usedLater([]byte(c.Paths[0])) || usedLater([]byte(path.Base(c.Paths[0])))
	}
	return usedLater(b.Escaped()[:min(len(b.Escaped()), sampled)])
}
