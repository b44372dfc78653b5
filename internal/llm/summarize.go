package llm

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/tokens"
)

const (
	// parallelChunks bounds the requests of one job.
	parallelChunks = 4
	// smallestChunk is where splitting stops, since a model that refuses so little has another problem.
	smallestChunk = 256
	// smallChunk is the size in tokens below which a chunk may hold nothing worth keeping.
	smallChunk = 1000
)

// Summarize implements [summary.Summarizer]. Turns that exceed the model's
// window are summarized in chunks, and the chunks' summaries merged.
func (c *Client) Summarize(ctx context.Context, request summary.Request) (summary.Response, error) {
	request.Budget = min(request.Budget, summary.MaxBudget, c.config.Window/10)
	request.Previous = secrets.Mask(request.Previous)
	request.Focus = secrets.Mask(request.Focus)
	request.Tail = secrets.Mask(request.Tail)
	request.Turns = slices.Clone(request.Turns)
	for i, turn := range request.Turns {
		request.Turns[i] = secrets.Mask(turn)
	}
	w := &writer{client: c, request: request, room: c.config.Window * 55 / 100}
	text, err := w.write(ctx)
	w.cost.spent.Text = text
	return w.cost.spent, err
}

// Cost is about how many tokens a summary takes, in and out, if it needs one request and uses its whole budget.
func Cost(request summary.Request) int {
	input := tokens.Estimate(instructions + summarizeTurns(request, request.Previous, request.Turns))
	return input + min(request.Budget, summary.MaxBudget)
}

// writer writes one summary.
type writer struct {
	client  *Client
	request summary.Request
	// room is the most tokens of data in one request. It leaves space for the
	// answer, and for a tokenizer that counts more than the estimate.
	room int
	cost usage
	line line
}

// write starts again with smaller chunks whenever the model finds one too long.
func (w *writer) write(ctx context.Context) (string, error) {
	request := w.request
	size := tokens.Estimate(request.Previous) + tokens.Estimate(strings.Join(request.Turns, "\n\n"))
	for {
		// The tail has its place beside the room, so it must stay small.
		w.request.Tail = summary.Ends(request.Tail, w.room/10)
		text, err := w.writeInChunks(ctx, size)
		failed, ok := errors.AsType[*callError](err)
		w.room = min(w.room, size) / 2
		if !ok || failed.remedy != splitInput || w.room < smallestChunk {
			return text, err
		}
		w.request.Budget = min(w.request.Budget, w.room/3)
	}
}

func (w *writer) writeInChunks(ctx context.Context, size int) (string, error) {
	request := w.request
	if size <= w.room {
		return w.askWithinBudget(ctx, summarizeTurns(request, request.Previous, request.Turns))
	}

	// The tail follows only the whole session, so only the last merge sees it.
	ofPart := request
	ofPart.Tail = ""
	ofPart.Kept = nil
	parts, err := w.askEach(ctx, pack(request.Turns, w.room), func(turns []string) string {
		return summarizeTurns(ofPart, "", turns)
	})
	if request.Previous != "" {
		parts = slices.Insert(parts, 0, request.Previous)
	}
	batches := pack(parts, w.room)
	for err == nil && len(batches) > 1 {
		parts, err = w.askEach(ctx, batches, func(batch []string) string { return mergeSummaries(ofPart, batch) })
		batches = pack(parts, w.room)
		if len(batches) >= len(parts) { // no two fit together, and merging must make progress
			batches = slices.Collect(slices.Chunk(parts, 2))
		}
	}
	if err != nil {
		return "", err
	}
	return w.askWithinBudget(ctx, mergeSummaries(request, slices.Concat(batches...)))
}

func (w *writer) askEach(ctx context.Context, chunks [][]string, question func([]string) string) ([]string, error) {
	answers := make([]string, len(chunks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelChunks)
	for i, chunk := range chunks {
		group.Go(func() (err error) {
			defer func() {
				if recover() != nil { // the worker cannot recover it from this goroutine
					err = events.Fail(events.InternalError, "the summarizer panicked; report this as a bug")
				}
			}()
			// A single chunk is the whole session, of which there is always something to say.
			littleToSay := len(chunks) > 1 && tokens.Estimate(strings.Join(chunk, "\n")) < min(w.room/4, smallChunk)
			answer, err := w.ask(ctx, question(chunk), littleToSay)
			if !withinWordLimit(w.request, answer) {
				answer = notes.Shorten(answer, w.room*2/5) // so that two fit in a request
			}
			answers[i] = answer
			return err
		})
	}
	return answers, group.Wait()
}

// askWithinBudget asks once more, for a shorter text, when the model ran well over its limit.
// If that fails the long text is still good, and the pipeline cuts it.
func (w *writer) askWithinBudget(ctx context.Context, question string) (string, error) {
	const tolerance = 200
	text, err := w.ask(ctx, question, false)
	if err != nil || withinWordLimit(w.request, text) || tokens.Estimate(text) <= w.request.Budget*5/4+tolerance {
		return text, err
	}
	if shorter, err := w.ask(ctx, mergeSummaries(w.request, []string{text}), false); err == nil {
		return shorter, nil
	}
	return text, nil
}

func (w *writer) ask(ctx context.Context, question string, littleToSay bool) (string, error) {
	const reasoningAllowance = 2048
	limit := min(2*w.request.Budget+reasoningAllowance, w.client.config.Window/4)
	p := prompt{system: instructions, user: question, maxTokens: limit, littleToSay: littleToSay}
	return w.client.complete(ctx, p, &w.cost, &w.line)
}

// pack divides texts into chunks of at most room tokens, in order. A text that is too long alone is split.
func pack(texts []string, room int) [][]string {
	var chunks [][]string
	used := room
	for _, text := range texts {
		for text != "" {
			piece := tokens.Prefix(text, room)
			size := tokens.Estimate(piece) + 1
			if used+size > room {
				chunks = append(chunks, nil)
				used = 0
			}
			chunks[len(chunks)-1] = append(chunks[len(chunks)-1], piece)
			text = text[len(piece):]
			used += size
		}
	}
	return chunks
}
