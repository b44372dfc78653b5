package main

import (
	"cmp"
	"context"
	"math"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/cli"
)

type recallCommand struct {
	Ref    string      `arg:"" help:"What follows the word recall in a stub or a list. ID:FROM-TO is a range of messages."`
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
	text, err := s.Recall(ctx, c.Ref)
	if err != nil {
		return withExitCode(err)
	}
	page, more := archive.Page(text, int(c.Offset), int(cmp.Or(c.Limit, math.MaxInt32)))
	if more > 0 {
		defer streams.Say("\n%d more characters.", more)
	}
	return writeFile("", []byte(page), streams)
}
