package main

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/recall"
)

type recallCommand struct {
	Ref    string      `arg:"" help:"What follows the word recall in a stub or a list. ID:FROM-TO is a range of messages. With --query it may be a compacted file, or a saved session."`
	Query  string      `placeholder:"WORDS" help:"Search all that the session's compactions removed: a few words, or the number of a call such as '#14'."`
	Offset uint32      `placeholder:"N" help:"Characters to skip."`
	Limit  uint32      `placeholder:"N" help:"The most characters to print."`
	Store  storeFlags  `embed:""`
	Server serverFlags `embed:""`
}

func (c *recallCommand) Run(ctx context.Context, streams cli.Streams) error {
	s, err := c.Server.open(ctx, streams, &localOptions{store: c.Store, persistent: true})
	if err != nil {
		return err
	}
	defer s.close()
	text, err := c.find(ctx, s.Client, streams)
	if err != nil {
		return withExitCode(err)
	}
	page, more := archive.Page(text, int(c.Offset), int(cmp.Or(c.Limit, math.MaxInt32)))
	if more > 0 {
		defer streams.Say("\n%d more characters.", more)
	}
	return writeFile("", []byte(page), streams)
}

func (c *recallCommand) find(ctx context.Context, from *client.Client, streams cli.Streams) (string, error) {
	if c.Query == "" {
		return from.Recall(ctx, c.Ref)
	}
	if _, err := archive.ParseRef(c.Ref); err == nil {
		call := rawjson.Value("{}").With("ref", rawjson.Quote(c.Ref)).With("query", rawjson.Quote(c.Query))
		return from.HandleRecall(ctx, call)
	}
	file, err := readSaved(c.Ref, streams)
	if err != nil {
		return "", err
	}
	if len(file.Transcripts) != 1 {
		return "", cli.Usagef("%s holds %d sessions; pass the reference under Archive in one of them",
			c.Ref, len(file.Transcripts))
	}
	answer, err := from.Search(ctx, file.Transcripts[0], c.Query)
	if errors.Is(err, client.ErrNotArchived) {
		// An agent behind the gateway saves its whole history.
		streams.Say(
			"%s names no archive, so only its messages are searched: none from before a compaction in it.",
			c.Ref,
		)
		return recall.SearchIn(file.Transcripts[0], "", c.Query)
	}
	return answer, err
}
