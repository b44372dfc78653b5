package main

import (
	"errors"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/worker"
)

type flags struct {
	NATS     cli.NATSFlags `embed:"" group:"NATS"`
	Embedded bool          `group:"NATS" help:"Run a NATS server inside this process."`
	Listen   string        `group:"NATS" default:"127.0.0.1:4222" placeholder:"HOST:PORT" help:"Where the embedded server listens. It has no authentication."`
	Store    string        `group:"NATS" placeholder:"DIR" help:"Where the embedded server keeps its streams. The default is compactd/worker in the user's cache folder."`

	Lanes          []events.Lane `group:"Work" enum:"live,batch" default:"live,batch" help:"The lanes to serve."`
	Stages         []string      `group:"Work" enum:"prepass,summarize" default:"prepass,summarize" help:"The stages to serve."`
	Slots          uint16        `group:"Work" placeholder:"N" help:"Live pre-pass jobs at once; batch gets half as many. The default is twice the cores."`
	MaxInflightMiB uint32        `group:"Work" name:"max-inflight-mib" default:"256" help:"Sets the memory for running jobs, 1 or more: small ones share this much, and large ones twice as much. Allow the process four times as much."`
	Drain          time.Duration `group:"Work" default:"25s" help:"How long jobs may finish after SIGTERM before they are handed back."`

	LLM cli.LLMFlags `embed:"" group:"Summarizer"`

	Replicas       uint8         `group:"Streams" default:"1" help:"Copies of each stream. Use 3 on a cluster."`
	LiveBacklog    uint32        `group:"Streams" default:"10000" help:"The most live jobs that may wait in a stage."`
	BatchBacklog   uint32        `group:"Streams" default:"1000000" help:"The most batch jobs that may wait in a stage."`
	LiveSummaries  uint16        `group:"Streams" default:"256" help:"The whole fleet's cap on live summarize jobs in flight."`
	BatchSummaries uint16        `group:"Streams" default:"64" help:"The whole fleet's cap on batch summarize jobs in flight."`
	MaxStorageMiB  uint32        `group:"Streams" name:"max-storage-mib" placeholder:"N" help:"MiB that all streams may take together. The default is worked out from the account's or the server's limit."`
	ResultTTL      time.Duration `group:"Streams" default:"24h" help:"How long a result can be collected."`
	DeadTTL        time.Duration `group:"Streams" default:"168h" help:"How long a dead letter is kept."`
	ArchiveTTL     time.Duration `group:"Streams" default:"720h" help:"How long an archived piece is kept after a compaction last needed it."`
	Lease          time.Duration `group:"Streams" default:"30s" help:"How long a silent worker keeps a job."`
	UpdateStreams  bool          `group:"Streams" help:"Apply these settings to streams that exist. Without it they apply only to new ones."`

	HTTP    string           `name:"http" group:"Observability" default:"${default_http}" placeholder:"HOST:PORT" help:"Where /healthz, /readyz and /metrics listen. If the default is taken, a free port is used and logged."`
	Probe   bool             `group:"Observability" help:"Ask the worker at --http whether it is ready, and exit with 0 or 1."`
	Log     cli.LogFlags     `embed:"" group:"Observability"`
	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

// Validate is called by the parser.
func (f *flags) Validate() error {
	if min(f.Lease, f.ResultTTL, f.DeadTTL, f.ArchiveTTL) < time.Second {
		return errors.New("--lease and the TTL flags must each be a second or more")
	}
	if f.MaxInflightMiB == 0 {
		return errors.New("--max-inflight-mib must be 1 or more")
	}
	return nil
}

func (f *flags) config() worker.Config {
	config := worker.Config{
		Lanes: f.Lanes, Slots: int(f.Slots), LLMSlots: int(f.LLM.Slots), Drain: f.Drain,
		MaxBytes: int64(f.MaxInflightMiB) << 20,
		Streams: queue.Settings{
			Replicas: int(f.Replicas), LiveBacklog: int64(f.LiveBacklog), BatchBacklog: int64(f.BatchBacklog),
			LiveSummaries: int(f.LiveSummaries), BatchSummaries: int(f.BatchSummaries),
			MaxStorage: int64(f.MaxStorageMiB) << 20,
			ResultTTL:  f.ResultTTL, DeadTTL: f.DeadTTL, ArchiveTTL: f.ArchiveTTL,
			Lease: f.Lease, Update: f.UpdateStreams,
		},
	}
	for _, stage := range events.Stages() {
		if slices.Contains(f.Stages, stage.Name()) {
			config.Stages = append(config.Stages, stage)
		}
	}
	return config
}
