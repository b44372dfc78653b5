package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/batch"
	"github.com/compactd/compactd/internal/cli"
)

type restoreCommand struct {
	File   string      `arg:"" help:"The compacted transcript, or - for standard input."`
	Out    string      `short:"o" placeholder:"FILE" help:"Where the original goes. The default is standard output."`
	Store  storeFlags  `embed:""`
	Server serverFlags `embed:""`
}

func (c *restoreCommand) Run(ctx context.Context, streams cli.Streams) error {
	if err := protect(streams, c.Server.inputs(c.File), cmp.Or(c.Out, standard)); err != nil {
		return err
	}
	file, err := readSaved(c.File, streams)
	if err != nil {
		return err
	}
	s, err := c.Server.open(ctx, streams, &localOptions{store: c.Store, persistent: true})
	if err != nil {
		return err
	}
	defer s.close()

	originals, restored, err := batch.Originals(ctx, s.Client, file.Transcripts)
	if err != nil {
		return withExitCode(fmt.Errorf("%s: %w", c.File, err))
	}
	if !restored {
		return cli.Usagef("%s: %w", c.File, client.ErrNotArchived)
	}
	return writeFile(c.Out, file.Output(originals), streams)
}
