package main

import (
	"flag"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/testkit/reference"
)

var update = flag.Bool("update", false, "rewrite the configuration reference")

func TestTheReferenceMatchesTheFlags(t *testing.T) {
	reference.Check(t, "../../docs/configuration.md", parser(cli.Streams{}).Model, *update)
}
