package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/recall"
	"github.com/compactd/compactd/internal/transcript"
)

// Search answers a query over an archived input, and over those of all the compactions that led to it.
func Search(ctx context.Context, from Reader, id, query string) (string, error) {
	inputs, err := historiesOf(ctx, from, id)
	if err != nil && (len(inputs) == 0 || !errors.Is(err, ErrExpired)) {
		return "", err
	}
	answer := merge(inputs).Answer(query)
	if err != nil {
		answer += "\n[The oldest turns have expired from the archive, and were not searched.]"
	}
	return answer, nil
}

// historiesOf reads an input and those before it, the newest first. With an error it returns those that it has read.
func historiesOf(ctx context.Context, from Reader, id string) (inputs []recall.History, err error) {
	for read := map[string]bool{}; id != "" && !read[id]; {
		read[id] = true
		t, err := load(ctx, from, id)
		if err != nil {
			return inputs, err
		}
		inputs = append(inputs, recall.HistoryOf(analysis.New(t, &events.Request{})))
		if id, err = inputOf(ctx, from, pointOf(t)); err != nil {
			return inputs, err
		}
	}
	return inputs, nil
}

// merge takes each text from the oldest input that has it. What stays in a transcript is archived
// again by each compaction, but by then its neighbours may be gone.
func merge(inputs []recall.History) (history recall.History) {
	type text struct {
		call  int
		hash  uint64
		words string
	}
	textOf := func(e recall.Entry) text {
		if e.Block.IsText(transcript.RoleUser) {
			// A request that stays takes the number of whichever call now follows it.
			return text{words: strings.TrimSpace(e.Text)}
		}
		return text{call: e.Call, hash: e.Block.Hash}
	}
	seen := map[text]bool{}
	for _, input := range slices.Backward(inputs) {
		input = slices.DeleteFunc(input, func(e recall.Entry) bool { return seen[textOf(e)] })
		for _, e := range input {
			seen[textOf(e)] = true
			// A handoff only repeats what an earlier input has in full, so it ranks last.
			if e.Block.IsText(transcript.RoleUser) {
				_, _, e.IsVisible = notes.FindHandoff(e.Text)
			}
			history = append(history, e)
		}
	}
	slices.SortStableFunc(history, func(a, b recall.Entry) int { return a.Call - b.Call })
	return history
}

// InputOf returns the id of the archived input that a compacted transcript was made from.
func InputOf(ctx context.Context, from Reader, compacted []byte) (string, error) {
	id, err := PointIn(compacted)
	if id == "" {
		return "", cmp.Or(err, ErrNotArchived)
	}
	return inputOf(ctx, from, id)
}

func inputOf(ctx context.Context, from Reader, pointID string) (string, error) {
	if pointID == "" {
		return "", nil
	}
	p, err := readPoint(ctx, from, pointID)
	return p.Input, err
}
