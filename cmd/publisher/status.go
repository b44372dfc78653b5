package main

import (
	"context"
	"fmt"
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
	const row = "%s\t%s\t%v\t%v\t%v\t%v\t%v"
	table.line(row, "stage", "lane", "backlog", "in flight", "free slots", "retrying", "oldest")
	for _, q := range status.Queues {
		oldest := time.Duration(q.OldestSeconds) * time.Second
		table.line(row, q.Stage, q.Lane, q.Backlog, q.InFlight, q.FreeSlots, q.Retrying, oldest)
	}
	table.line("\nstream\tbytes\tlimit\tused")
	for _, usage := range status.Storage {
		limit, used := "none", "-"
		if usage.Limit > 0 {
			limit = notes.Count(int(usage.Limit))
			used = fmt.Sprintf("%.0f%%", 100*float64(usage.Bytes)/float64(usage.Limit))
		}
		table.line("%s\t%s\t%s\t%s", usage.Stream, notes.Count(int(usage.Bytes)), limit, used)
	}
	table.line("\n%d results, %d dead letters, %s bytes stored",
		status.Results, status.DeadLetters, notes.Count(int(status.Bytes)))
	return table.flush()
}
