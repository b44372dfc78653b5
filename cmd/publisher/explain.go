package main

import (
	"cmp"
	"context"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/report"
)

type explainCommand struct {
	ID     string      `arg:"" name:"job" help:"The id in a gateway's log line or span."`
	HTML   string      `name:"html" placeholder:"FILE" help:"Write it as a page."`
	Server serverFlags `embed:""`
}

func (c *explainCommand) Run(ctx context.Context, streams cli.Streams) error {
	if err := protect(streams, c.Server.inputs(), cmp.Or(c.HTML, standard)); err != nil {
		return err
	}
	s, err := c.Server.open(ctx, streams, nil)
	if err != nil {
		return err
	}
	defer s.close()
	result, err := s.Result(ctx, client.Job{ID: c.ID})
	if result == nil || result.Transcript == nil {
		return withExitCode(err)
	}
	if c.HTML != "" {
		return writePage(c.HTML, c.ID, []report.Compaction{{Result: result}}, streams)
	}
	text, err := report.Text(result)
	if err != nil {
		return err
	}
	return writeFile(standard, []byte(text), streams)
}
