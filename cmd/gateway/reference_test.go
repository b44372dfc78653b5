package main

import (
	"flag"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the configuration reference")

func TestTheReferenceMatchesTheFlags(t *testing.T) {
	testkit.CheckReference(t, "../../docs/configuration.md", parser(cli.Streams{}).Model, *update)
}
