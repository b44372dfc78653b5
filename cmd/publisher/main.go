// Command publisher sends transcripts to compactd and collects the results.
package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/compactd/compactd/internal/cli"
)

type commands struct {
	Compact compactCommand `cmd:"" help:"Compact one transcript and wait for the result."`
	Batch   batchCommand   `cmd:"" help:"Compact a folder of transcripts. Run it again to do only what is left."`
	Submit  submitCommand  `cmd:"" help:"Queue one transcript and print its job's id."`
	Result  resultCommand  `cmd:"" help:"Collect a submitted job's result."`
	Explain explainCommand `cmd:"" help:"Show a job's handoff and what it removed."`
	Replay  replayCommand  `cmd:"" help:"Play a session turn by turn, to see what a threshold would do. Nothing is sent."`
	Recall  recallCommand  `cmd:"" help:"Print or search the text that a compaction with --archive removed."`
	Restore restoreCommand `cmd:"" help:"Rebuild the original of a transcript that was compacted with --archive."`
	Status  statusCommand  `cmd:"" help:"Show the backlog, the work in flight and the dead letters."`
	Dead    deadCommand    `cmd:"" help:"List, show, redrive or purge the events that workers gave up."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, streams cli.Streams) int {
	return cli.Run(ctx, parser(streams), args, streams)
}

func parser(streams cli.Streams) *kong.Kong {
	return cli.Parser("publisher", "Sends LLM agents' transcripts to compactd and collects the results. "+
		"Exit codes: 0 the output fits; 1 failure; 2 bad usage or input; "+
		"3 the output is written but is still above the threshold.",
		&commands{}, streams, nil)
}
