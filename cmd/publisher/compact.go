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
	Output  outputFlags   `embed:""`
	Timeout time.Duration `default:"15m" help:"How long to wait for each result."`
	Server  serverFlags   `embed:""`
	LLM     cli.LLMFlags  `embed:"" group:"Summarizer, without --nats"`
}

func (c *compactCommand) Run(ctx context.Context, streams cli.Streams) error {
	request, err := c.Job.request(streams)
	if err != nil {
		return err
	}
	if err := protectInput(c.Job.File, c.Output.Out, c.Output.Report); err != nil {
		return err
	}
	file, err := readSaved(c.Job.File, streams)
	if err != nil {
		return err
	}
	if len(file.Transcripts) > 1 && (request.Todos != nil || request.ReportedTokens != 0) {
		return cli.Usagef("%s holds %d sessions, and --todos and --reported-tokens describe one", c.Job.File, len(file.Transcripts))
	}
	s, err := c.Server.open(ctx, streams, &local{llm: &c.LLM, streams: queue.Settings{InMemory: true}})
	if err != nil {
		return err
	}
	defer s.close()

	var results []*client.Result
	for i, transcript := range file.Transcripts {
		name := c.Job.File
		if len(file.Transcripts) > 1 {
			name = fmt.Sprintf("%s, session %d", name, i+1)
			streams.Say("\n%s", name)
			if c.Job.Job != "" {
				request.JobID = fmt.Sprintf("%s-%d", c.Job.Job, i+1)
			}
		}
		request.Transcript = transcript
		result, err := c.compact(ctx, s, request)
		if result != nil {
			results = append(results, result)
		}
		if err != nil {
			return withExitCode(errors.Join(fmt.Errorf("%s: %w", name, err), c.Output.report(results, streams)))
		}
		printResult(streams, result)
	}
	return c.Output.write(results, file.Output, streams)
}

func (c *compactCommand) compact(ctx context.Context, s *session, request client.Request) (*client.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("no result after %s; check that a worker is running, or raise --timeout", c.Timeout))
	defer cancel()
	return s.Compact(ctx, request)
}
