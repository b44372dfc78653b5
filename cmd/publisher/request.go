package main

import (
	"encoding/json"
	"errors"
	"fmt"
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

	Rule               string   `group:"Policy" enum:"system,handoff,off" default:"system" help:"Where the Skill Safety Rule goes: system, handoff or off."`
	Snapshot           string   `group:"Policy" enum:"last,handoff,off" default:"last" help:"Where open todos go: last, handoff or off."`
	Format             string   `group:"Policy" enum:"auto,chat,anthropic,responses,gemini" default:"auto" help:"The transcript's format: auto, chat, anthropic, responses or gemini."`
	Thinking           string   `group:"Policy" enum:"auto,drop,keep" default:"auto" help:"Anthropic's signed thinking after the first edit: drop, keep, or auto, which drops unless the body sets drop_block."`
	SkillTool          string   `group:"Policy" placeholder:"NAME" help:"The agent's skill tool, if it is not a known one."`
	SkillArgument      string   `group:"Policy" placeholder:"NAME" help:"That tool's argument for the skill's name. The default is its first text argument."`
	KeepTools          []string `group:"Policy" placeholder:"NAME" help:"Tools whose results are never pruned."`
	Focus              string   `group:"Policy" placeholder:"TEXT" help:"A topic that a summary should keep in the most detail."`
	Fallback           string   `group:"Policy" enum:"none,digest" default:"none" help:"When no summary can be had: none, or digest to have code write one."`
	Archive            bool     `group:"Policy" help:"Store what is removed, for recall and restore."`
	KeepAssistantWords bool     `group:"Policy" help:"Keep every word of the assistant's in the pre-pass. Those of rounds that leave are quoted in the handoff."`
	OverheadTokens     int      `group:"Policy" placeholder:"N" help:"Tokens spent outside the transcript, such as on tool definitions."`
}

// Validate is called by the parser.
func (f *policyFlags) Validate() error {
	switch {
	case f.Target != nil && *f.Target <= 0:
		return fmt.Errorf("--target is %d; it must be a positive number of tokens", *f.Target)
	case f.Target != nil && f.Threshold > 0 && *f.Target > f.Threshold:
		return fmt.Errorf("--target %d is above --threshold %d; lower it, or leave it out for half the threshold",
			*f.Target, f.Threshold)
	}
	return nil
}

func (f *policyFlags) request() (client.Request, error) {
	// Defaults are sent as empty values, so that naming a default does not change the input digest.
	unlessDefault := func(value, standard string) string {
		if value == standard {
			return ""
		}
		return value
	}
	request := client.Request{
		Threshold:      f.Threshold,
		OverheadTokens: f.OverheadTokens,
		Format:         unlessDefault(f.Format, "auto"),
		Options: client.Options{
			Rule:               unlessDefault(f.Rule, client.PlaceSystem),
			Snapshot:           unlessDefault(f.Snapshot, client.PlaceLast),
			Thinking:           unlessDefault(f.Thinking, "auto"),
			SkillTool:          f.SkillTool,
			SkillArgument:      f.SkillArgument,
			KeepTools:          f.KeepTools,
			Focus:              f.Focus,
			Fallback:           unlessDefault(f.Fallback, "none"),
			Archive:            f.Archive,
			KeepAssistantWords: f.KeepAssistantWords,
		},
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
