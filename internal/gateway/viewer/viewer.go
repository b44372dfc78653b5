// Package viewer shows a session's owner what the model was sent. It holds transcript text, in memory only.
package viewer

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/recall"
	"github.com/compactd/compactd/internal/transcript"
)

// Bounds on what is held. The session that was idle longest leaves first, and of one session its oldest cuts.
const mostBytes, mostSessionBytes, mostCuts, mostAnswers = 256 << 20, 96 << 20, 30, 100

// Viewer is safe for concurrent use.
type Viewer struct {
	mu    sync.Mutex
	texts *simplelru.LRU[sessions.ID, text]
	bytes int
}

// text is what is held of one session.
type text struct {
	format transcript.Format
	// history is the agent's newest request.
	history []byte
	cuts    []Cut
	answers []string
}

// Cut is a prompt to which a new cut was applied.
type Cut struct {
	// Number counts the session's cuts from 1.
	Number        int
	At            time.Time
	Before, After int
	// Summaries is what the session had spent on summaries by then.
	Summaries sessions.Summaries
	// Cost is the part of that since the cut before.
	Cost   sessions.Summaries
	Prompt []byte
	// history is the request that was cut. A later one will not do, since an agent can rewind or rewrite its turns.
	history []byte
}

func (t text) size() int {
	size := len(t.history) + len(t.answers)*recall.PageBytes
	for _, cut := range t.cuts {
		size += len(cut.Prompt) + len(cut.history)
	}
	return size
}

// New returns an empty viewer.
func New() *Viewer {
	v := &Viewer{}
	v.texts, _ = simplelru.NewLRU(math.MaxInt, func(_ sessions.ID, t text) { v.bytes -= t.size() }) // the size is valid
	return v
}

// Add notes a request, with the searches that were answered in it. The cut may be nil.
func (v *Viewer) Add(id sessions.ID, format transcript.Format, history []byte, answers []string, cut *Cut) {
	v.mu.Lock()
	defer v.mu.Unlock()
	t, _ := v.texts.Peek(id)
	v.texts.Remove(id)
	t.format, t.history = format, history
	t.answers = newest(slices.Concat(t.answers, answers), mostAnswers)
	if cut != nil {
		t.addCut(*cut)
	}
	v.texts.Add(id, t)
	v.bytes += t.size()
	for v.bytes > mostBytes {
		v.texts.RemoveOldest()
	}
}

func (t *text) addCut(cut Cut) {
	var previous Cut
	if len(t.cuts) > 0 {
		previous = t.cuts[len(t.cuts)-1]
	}
	cut.Number = previous.Number + 1
	cut.Cost = cut.Summaries.Plus(previous.Summaries, -1)
	cut.history = t.history
	t.cuts = newest(slices.Concat(t.cuts, []Cut{cut}), mostCuts)
	for len(t.cuts) > 1 && t.size() > mostSessionBytes {
		t.cuts = newest(t.cuts, len(t.cuts)-1)
	}
}

func newest[T any](all []T, most int) []T { return slices.Clone(all[max(0, len(all)-most):]) }

// Forget drops a session's text.
func (v *Viewer) Forget(id sessions.ID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.texts.Remove(id)
}

func (v *Viewer) textOf(id sessions.ID) text {
	v.mu.Lock()
	defer v.mu.Unlock()
	t, _ := v.texts.Peek(id)
	return t
}
