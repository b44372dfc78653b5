package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
)

type deadCommand struct {
	List    deadList    `cmd:"" default:"withargs" help:"List the dead letters of every tenant."`
	Show    deadShow    `cmd:"" help:"Show one, and save its transcript."`
	Redrive deadRedrive `cmd:"" help:"Queue one again, or all."`
	Purge   deadPurge   `cmd:"" help:"Delete one, or all."`
}

type deadFlags struct {
	JSON   bool        `help:"Print JSON."`
	Server serverFlags `embed:""`
}

// deadAction is what a command does with one dead letter. A method of [queue.DeadLetters] fits it.
type deadAction func(queue.DeadLetters, context.Context, queue.DeadLetter) error

// each acts on a job's dead letters, or on every tenant's if the id is empty, and prints those it acted on.
// With no action, it only prints.
func (f *deadFlags) each(ctx context.Context, streams cli.Streams, id string, act deadAction) error {
	job := events.Job{Tenant: "*", ID: "*"}
	if id != "" {
		job = events.Job{Tenant: f.Server.Tenant, ID: id}
		if err := job.Validate(); err != nil {
			return cli.WithCode(cli.ExitUsage, err)
		}
	}
	s, err := f.Server.open(ctx, streams, nil)
	if err != nil {
		return err
	}
	defer s.close()

	letters := []queue.DeadLetter{}
	for letter, readErr := range s.store.DeadLetters().List(ctx, job) {
		err = readErr
		if err == nil && act != nil {
			err = act(s.store.DeadLetters(), ctx, letter)
		}
		if err != nil {
			break
		}
		letters = append(letters, letter.Detached())
	}
	switch {
	case err == nil && len(letters) == 0 && id != "":
		return fmt.Errorf("tenant %s has no dead letter %s", job.Tenant, id)
	case f.JSON:
		return cmp.Or(writeJSON("", letters, streams), err)
	case err == nil && len(letters) == 0:
		streams.Say("No dead letters.")
	}
	table := newTable(streams.Out, 0)
	for _, letter := range letters {
		table.line("%s\t%s\t%s\t%s\tattempt %d\t%d bytes\t%s",
			letter.Time.Format(time.RFC3339), printable(letter.Tenant), printable(letter.JobID),
			letter.Lane, letter.Attempt, letter.Bytes, letter.Reason)
	}
	return cmp.Or(table.flush(), err)
}

type deadList struct {
	Flags deadFlags `embed:""`
}

func (c *deadList) Run(ctx context.Context, streams cli.Streams) error {
	return c.Flags.each(ctx, streams, "", nil)
}

type deadShow struct {
	ID    string    `arg:"" name:"job" help:"The job's id."`
	Out   string    `short:"o" placeholder:"FILE" help:"Save the event's transcript."`
	Flags deadFlags `embed:""`
}

func (c *deadShow) Run(ctx context.Context, streams cli.Streams) error {
	if err := protect(streams, c.Flags.Server.inputs(), standard, c.Out); err != nil {
		return err
	}
	written := false
	show := func(letters queue.DeadLetters, ctx context.Context, letter queue.DeadLetter) error {
		event, err := letters.Open(ctx, letter)
		if err != nil {
			streams.Say("The event cannot be opened: %v", err)
			return nil
		}
		streams.Say("threshold %d, target %d, session %q, agent %q, options %+v",
			event.Threshold, event.EffectiveTarget(), event.SessionID, event.AgentID, event.Options)
		if c.Out == "" {
			return nil
		}
		if written && c.Out != standard {
			streams.Say("The job has a dead letter in each lane, and %s holds the first; -o - prints both.", c.Out)
			return nil
		}
		written = true
		return writeFile(c.Out, event.Transcript, streams)
	}
	return c.Flags.each(ctx, streams, c.ID, show)
}

type deadChoice struct {
	ID    string    `arg:"" name:"job" optional:"" help:"The job's id."`
	All   bool      `env:"-" help:"Every dead letter of every tenant."`
	Flags deadFlags `embed:""`
}

func (c *deadChoice) apply(ctx context.Context, streams cli.Streams, act deadAction) error {
	if c.All == (c.ID != "") {
		return cli.Usagef("name one job, or pass --all")
	}
	return c.Flags.each(ctx, streams, c.ID, act)
}

type deadRedrive struct {
	Choice deadChoice `embed:""`
}

func (c *deadRedrive) Run(ctx context.Context, streams cli.Streams) error {
	return c.Choice.apply(ctx, streams, queue.DeadLetters.Redrive)
}

type deadPurge struct {
	Choice deadChoice `embed:""`
}

func (c *deadPurge) Run(ctx context.Context, streams cli.Streams) error {
	return c.Choice.apply(ctx, streams, queue.DeadLetters.Discard)
}
