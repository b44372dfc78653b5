package pipeline

import (
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/transcript"
)

// Floor is what no compaction can remove from a transcript, in estimated tokens.
type Floor struct {
	// Tokens counts the system prompt, instructions, the latest request, todos and the newest round.
	Tokens int
	// Unread is the part of that which is results that the model has not seen. Only clipping shortens them.
	Unread int
}

// FloorOf tells a caller which threshold it can ask for, before a model is paid for a summary.
func FloorOf(request *events.Request) (Floor, error) {
	t, err := transcript.ParseOutput(request.Transcript, transcript.Format(request.Format))
	if err != nil {
		return Floor{}, err
	}
	t.Measure()
	s := analysis.New(t, request)
	b := budgetFor(s, request, draft.ScaleFor(request, t), false)
	limits := b.draftLimits(s)
	limits.Log = 0
	d := draft.New(s, request, limits)
	tryCut(s, d, withLastCall(s, s.OpenRound()), 0)
	return Floor{Tokens: d.Size() - d.Quotes().Optional(), Unread: transcript.SumTokens(lastOutputs(s))}, nil
}
