package main

import (
	"context"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/notes"
)

type statusCommand struct {
	JSON   bool        `help:"Print JSON."`
	Server serverFlags `embed:""`
}

func (c *statusCommand) Run(ctx context.Context, streams cli.Streams) error {
	s, err := c.Server.open(ctx, streams, nil)
	if err != nil {
		return err
	}
	defer s.close()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	status, err := s.store.Status(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return writeJSON("", status, streams)
	}

	table := newTable(streams.Out, 11)
	const row = "%s\t%s\t%v\t%v\t%v"
	table.line(row, "stage", "lane", "backlog", "in flight", "free slots")
	for _, q := range status.Queues {
		table.line(row, q.Stage, q.Lane, q.Backlog, q.InFlight, q.FreeSlots)
	}
	table.line("\n%d results, %d dead letters, %s bytes stored",
		status.Results,
		status.DeadLetters,
		notes.Count(int(status.Bytes)),
	)
	return table.flush()
}
