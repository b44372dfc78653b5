package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/recall"
)

// Search answers a query over an archived input, and over those of all the compactions that led to it.
func Search(ctx context.Context, from Reader, id, query string) (string, error) {
	type text struct {
		call int
		hash uint64
	}
	var history recall.History
	// What stays in a transcript is archived again by each compaction.
	seen := map[text]bool{}
	for read := map[string]bool{}; id != "" && !read[id]; {
		read[id] = true
		t, err := load(ctx, from, id)
		if err != nil {
			return answerOfPart(history, query, err)
		}
		s := analysis.New(t, &events.Request{})
		earlier := slices.DeleteFunc(recall.HistoryOf(s), func(e recall.Entry) bool {
			return seen[text{e.Call, e.Block.Hash}]
		})
		for _, e := range earlier {
			seen[text{e.Call, e.Block.Hash}] = true
		}
		history = append(earlier, history...)
		slices.SortStableFunc(history, func(a, b recall.Entry) int { return a.Call - b.Call })
		if id, err = inputOf(ctx, from, pointOf(t)); err != nil {
			return answerOfPart(history, query, err)
		}
	}
	return history.Answer(query), nil
}

// answerOfPart searches the later turns if the earlier ones have expired, and says so.
func answerOfPart(history recall.History, query string, err error) (string, error) {
	if len(history) == 0 || !errors.Is(err, ErrExpired) {
		return "", err
	}
	return history.Answer(query) + "\n[The oldest turns have expired from the archive, and were not searched.]", nil
}

// InputOf returns the id of the archived input that a compacted transcript was made from.
func InputOf(ctx context.Context, from Reader, compacted []byte) (string, error) {
	id, err := PointIn(compacted)
	if err == nil && id == "" {
		return "", ErrNotArchived
	}
	if err != nil {
		return "", err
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
