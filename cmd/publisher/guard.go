package main

import (
	"slices"

	"github.com/compactd/compactd/internal/atomicfile"
	"github.com/compactd/compactd/internal/cli"
)

// standard is the path that stands for standard input or output.
const standard = "-"

// protect refuses to write over an input, which is the only copy of what a compaction removes,
// or to write two outputs to one file. An empty path is a flag that was not given.
func protect(streams cli.Streams, inputs []string, outputs ...string) error {
	var guard atomicfile.Guard
	for _, path := range inputs {
		switch path {
		case "":
		case standard:
			guard.Input("on standard input", atomicfile.Behind(streams.In))
		default:
			guard.Input(path, atomicfile.At(path))
		}
	}
	// Outputs that share standard output follow each other there, so it counts once.
	if slices.Contains(outputs, standard) {
		if err := guard.Output("standard output", atomicfile.Behind(streams.Out)); err != nil {
			return cli.WithCode(cli.ExitUsage, err)
		}
	}
	for _, path := range outputs {
		if path == "" || path == standard {
			continue
		}
		if err := guard.Output(path, atomicfile.At(path)); err != nil {
			return cli.WithCode(cli.ExitUsage, err)
		}
	}
	return nil
}

// inputs returns the paths, and the files of credentials that connecting reads.
func (f *serverFlags) inputs(paths ...string) []string {
	return append(paths, f.NATS.Creds, f.NATS.NKey, f.NATS.TLSCert, f.NATS.TLSKey, f.NATS.TLSCA)
}
