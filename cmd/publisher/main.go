// Command publisher sends transcripts to compactd and collects the results.
package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/compactd/compactd/internal/cli"
)

type commands struct {
	Compact compactCommand `cmd:"" help:"Compact one transcript and wait for the result."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, streams cli.Streams) int {
	return cli.Run(ctx, parser(streams), args, streams)
}

func parser(streams cli.Streams) *kong.Kong {
	return cli.Parser("publisher", "Sends LLM agents' transcripts to compactd and collects the results. "+
		"Exit codes: 0 the output fits; 1 failure; 2 bad usage or input; 3 the output is written but is still above the threshold.",
		&commands{}, streams)
}
