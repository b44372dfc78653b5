package main

import (
	"context"
	"fmt"
	"strings"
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

	var table strings.Builder
	const row = "%-10s %-6s %10v %10v %11v\n"
	fmt.Fprintf(&table, row, "stage", "lane", "backlog", "in flight", "free slots")
	for _, q := range status.Queues {
		fmt.Fprintf(&table, row, q.Stage, q.Lane, q.Backlog, q.InFlight, q.FreeSlots)
	}
	fmt.Fprintf(&table, "\n%d results, %d dead letters, %s bytes stored\n", status.Results, status.DeadLetters, notes.Count(int(status.Bytes)))
	return writeFile("", []byte(table.String()), streams)
}
