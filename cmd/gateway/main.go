// Command gateway lets any agent use compactd by changing its base URL.
package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/compactd/compactd/internal/cli"
)

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, streams cli.Streams) int {
	return cli.Run(ctx, parser(streams), args, streams)
}

// sharedArgument is the command with which this program becomes the gateway that a user's runs share.
const sharedArgument = "shared"

type commands struct {
	Serve   serveCommand     `cmd:"" default:"withargs" help:"Serve agents until SIGTERM. This is the default command."`
	Run     runCommand       `cmd:"" help:"Run an agent through this user's gateway, which is started if need be."`
	Open    openCommand      `cmd:"" help:"Show in a browser what that gateway has sent to the model."`
	Status  statusCommand    `cmd:"" help:"Say whether that gateway is running, and what it has saved."`
	Stop    stopCommand      `cmd:"" help:"Stop that gateway."`
	Purge   purgeCommand     `cmd:"" help:"Delete stored text: all on this machine, one session's, or one tenant's."`
	Shared  sharedCommand    `cmd:"" hidden:"" help:"Be that gateway."`
	Probe   probeCommand     `cmd:"" help:"Ask the gateway at --http whether it is ready, and exit with 0 or 1."`
	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

func parser(streams cli.Streams) *kong.Kong {
	const about = "Compacts the prompts of any agent whose base URL points here. " +
		"Try: gateway run -- AGENT. For the server's flags: gateway serve --help."
	return cli.Parser("gateway", about, &commands{}, streams, kong.Vars{
		"default_http":     defaultHTTP,
		"default_rule":     "handoff",
		"default_fallback": "digest",
	})
}
