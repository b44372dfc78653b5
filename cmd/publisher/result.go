package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
)

type resultCommand struct {
	ID      string        `arg:"" name:"job" help:"The id that submit printed."`
	Attempt uint16        `default:"1" help:"Wait past the retryable results of lower attempts."`
	Output  outputFlags   `embed:""`
	Timeout time.Duration `default:"15m" help:"How long to wait for a queued job; 0 does not wait."`
	Server  serverFlags   `embed:""`
}

func (c *resultCommand) Run(ctx context.Context, streams cli.Streams) error {
	if err := protect(streams, c.Server.inputs(), cmp.Or(c.Output.Out, standard), c.Output.Report); err != nil {
		return err
	}
	s, err := c.Server.open(ctx, streams, nil)
	if err != nil {
		return err
	}
	defer s.close()

	job := client.Job{ID: c.ID, Attempt: int(c.Attempt)}
	result, err := s.Result(ctx, job)
	if errors.Is(err, client.ErrNotReady) && c.Timeout > 0 {
		ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("%w after %s", err, c.Timeout))
		defer cancel()
		result, err = s.Wait(ctx, job)
	}
	if result == nil {
		return withExitCode(err)
	}
	results := []*client.Result{result}
	if err != nil {
		return withExitCode(errors.Join(err, c.Output.report(results, streams)))
	}
	c.Output.print(streams, result)
	return c.Output.write(results, func(outputs [][]byte) []byte { return outputs[0] }, streams)
}
