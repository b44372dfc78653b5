package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/queue"
)

type compactCommand struct {
	Job     jobFlags      `embed:""`
	Out     string        `short:"o" placeholder:"FILE" help:"Where the transcript goes. The default is standard output."`
	Report  string        `placeholder:"FILE" help:"Write the result, less the transcript, as JSON."`
	Timeout time.Duration `default:"15m" help:"How long to wait for the result."`
	Server  serverFlags   `embed:""`
	LLM     cli.LLMFlags  `embed:"" group:"Summarizer, without --nats"`
}

func (c *compactCommand) Run(ctx context.Context, streams cli.Streams) error {
	request, err := c.Job.request(streams)
	if err != nil {
		return err
	}
	if err := protectInput(c.Job.File, c.Out, c.Report); err != nil {
		return err
	}
	if request.Transcript, err = readFile(c.Job.File, streams); err != nil {
		return cli.Usagef("%s: %w", c.Job.File, err)
	}
	s, err := c.Server.open(ctx, streams, &local{llm: &c.LLM, streams: queue.Settings{InMemory: true}})
	if err != nil {
		return err
	}
	defer s.close()

	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	result, err := s.Compact(ctx, request)
	if result != nil && c.Report != "" {
		err = errors.Join(err, writeJSON(c.Report, result, streams))
	}
	if err != nil {
		return withExitCode(fmt.Errorf("%s: %w", c.Job.File, err))
	}
	printResult(streams, result)
	if err := writeFile(c.Out, result.Transcript, streams); err != nil {
		return err
	}
	if result.Status == client.StatusOverThreshold {
		return cli.WithCode(cli.ExitOverThreshold, errors.New(result.Reason))
	}
	return nil
}
