package main

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/saved"
)

// policyFlags say how to compact any transcript.
type policyFlags struct {
	Threshold int  `required:"" placeholder:"N" help:"Compact only above this many tokens."`
	Target    *int `placeholder:"N" help:"How far down to aim. The default is half the threshold."`

	Format          string `group:"Policy" enum:"auto,chat,anthropic,responses,gemini,converse" default:"auto" help:"The transcript's format: auto, chat, anthropic, responses, gemini or converse."`
	cli.PolicyFlags `embed:""`
}

// Validate is called by the parser.
func (f *policyFlags) Validate() error { return cli.CheckTarget(f.Target, f.Threshold) }

func (f *policyFlags) request() (client.Request, error) {
	request := client.Request{Threshold: f.Threshold, OverheadTokens: f.OverheadTokens, Options: f.Options()}
	if f.Format != "auto" {
		request.Format = f.Format
	}
	if f.Target != nil {
		request.Target = *f.Target
	}
	if f.Threshold <= 0 {
		return request, cli.Usagef("--threshold is %d; it must be a positive number of tokens", f.Threshold)
	}
	return request, nil
}

// jobFlags describe one transcript's job.
type jobFlags struct {
	File   string      `arg:"" help:"The transcript or saved session, or - for standard input."`
	Policy policyFlags `embed:""`
	Todos  string      `placeholder:"FILE" help:"The agent's task list: a JSON array of {id, content, status}."`

	ReportedTokens int           `group:"Job" placeholder:"N" help:"The prompt size that the provider last reported, to correct the estimate."`
	Job            string        `group:"Job" placeholder:"ID" help:"The job's id. With one, running the command again repeats no work."`
	Lane           client.Lane   `group:"Job" enum:"live,batch" default:"live" help:"live or batch."`
	Attempt        uint16        `group:"Job" default:"1" help:"A higher attempt replaces a retryable result."`
	Deadline       time.Duration `group:"Job" placeholder:"DURATION" help:"Spend nothing on the LLM after this long."`
	SessionID      string        `group:"Job" placeholder:"ID" help:"For finding the job in traces."`
	AgentID        string        `group:"Job" placeholder:"ID" help:"For finding the job in traces."`
}

func (f *jobFlags) request(streams cli.Streams) (client.Request, error) {
	request, err := f.Policy.request()
	if err != nil {
		return request, err
	}
	request.ReportedTokens = f.ReportedTokens
	request.JobID = f.Job
	request.Lane = f.Lane
	request.Attempt = int(f.Attempt)
	request.SessionID = f.SessionID
	request.AgentID = f.AgentID
	if f.Deadline != 0 {
		request.Deadline = time.Now().Add(f.Deadline)
	}
	if f.Todos != "" {
		if request.Todos, err = readTodos(f.Todos, streams); err != nil {
			return request, cli.Usagef("--todos %s: %w", f.Todos, err)
		}
	}
	return request, nil
}

func readTodos(path string, streams cli.Streams) ([]client.Todo, error) {
	data, err := readFile(path, streams)
	if err != nil {
		return nil, err
	}
	if data, err = saved.ToUTF8(data); err != nil {
		return nil, err
	}
	if err := rawjson.Check(data); err != nil {
		return nil, err
	}
	var read []events.Todo
	if json.Unmarshal(rawjson.Trim(data), &read) != nil {
		return nil, errors.New("expected a JSON array of {id, content, status}")
	}
	todos := make([]client.Todo, len(read))
	for i, todo := range read {
		todos[i] = client.Todo{ID: string(todo.ID), Content: todo.Content, Status: todo.Status}
	}
	return todos, nil
}
