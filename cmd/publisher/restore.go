package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
)

type restoreCommand struct {
	File   string      `arg:"" help:"The compacted transcript, or - for standard input."`
	Out    string      `short:"o" placeholder:"FILE" help:"Where the original goes. The default is standard output."`
	Store  storeFlags  `embed:""`
	Server serverFlags `embed:""`
}

func (c *restoreCommand) Run(ctx context.Context, streams cli.Streams) error {
	if err := protectInput(c.File, c.Out); err != nil {
		return err
	}
	file, err := readSaved(c.File, streams)
	if err != nil {
		return err
	}
	s, err := c.Server.open(ctx, streams, &local{store: c.Store, keeps: true})
	if err != nil {
		return err
	}
	defer s.close()

	originals, restored := slices.Clone(file.Transcripts), false
	for i, transcript := range file.Transcripts {
		original, err := s.Restore(ctx, transcript)
		if err == nil {
			originals[i], restored = original, true
		} else if !errors.Is(err, client.ErrNotArchived) { // an export may have sessions that were never compacted
			return withExitCode(fmt.Errorf("%s: %w", c.File, err))
		}
	}
	if !restored {
		return cli.Usagef("%s: %w", c.File, client.ErrNotArchived)
	}
	return writeFile(c.Out, file.Output(originals), streams)
}
