package main

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/testkit"
)

func TestUnworkableLimitsAreRefusedByName(t *testing.T) {
	for arg, want := range map[string]string{
		"--max-inflight-mib=0": "--max-inflight-mib must be 1 or more",
		"--lease=10ms":         "--lease and the TTL flags must each be a second or more",
	} {
		_, err := parser(cli.Streams{}).Parse([]string{"--embedded", arg})
		testkit.Has(t, fmt.Sprint(err), want)
	}
}
