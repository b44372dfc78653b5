package main

import (
	"context"
	"fmt"
	"time"

	"github.com/compactd/compactd/internal/cli"
)

type submitCommand struct {
	Job     jobFlags      `embed:""`
	Timeout time.Duration `default:"2m" help:"How long to keep trying."`
	Server  serverFlags   `embed:""`
}

func (c *submitCommand) Run(ctx context.Context, streams cli.Streams) error {
	if err := protect(streams, c.Server.inputs(c.Job.File, c.Job.Todos), standard); err != nil {
		return err
	}
	request, err := c.Job.request(streams)
	if err != nil {
		return err
	}
	file, err := readSaved(c.Job.File, streams)
	if err != nil {
		return err
	}
	if len(file.Transcripts) > 1 {
		return cli.Usagef("%s holds %d sessions, and a job is one; use compact, or batch --detach",
			c.Job.File, len(file.Transcripts))
	}
	request.Transcript = file.Transcripts[0]
	if file.Rebuilds() {
		streams.Say("The result will be JSON. To get this file's own format back, use compact or batch.")
	}
	s, err := c.Server.open(ctx, streams, nil)
	if err != nil {
		return err
	}
	defer s.close()

	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	job, err := s.Submit(ctx, request)
	if err != nil {
		return withExitCode(err)
	}
	_, err = fmt.Fprintln(streams.Out, job.ID)
	return err
}
