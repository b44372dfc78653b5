package rig

import (
	"slices"
	"testing"
)

// Gateway is a gateway process that is ready.
type Gateway struct {
	*Process
	// URL is where agents connect. Page is the root of the monitoring address, and ends with a slash.
	URL, Page string
}

// StartGateway starts a gateway on a free port. The upstream is required, so that no test can reach a vendor.
func StartGateway(t testing.TB, upstream string, args ...string) Gateway {
	t.Helper()
	args = slices.Concat([]string{"--listen=127.0.0.1:0", "--upstream", upstream}, args)
	p := Start(t, Command(t, "gateway", args...))
	return Gateway{
		Process: p,
		URL:     p.Await(t, `gateway ready\W+url=(\S+) `),
		Page:    p.Await(t, `gateway ready.* page=(\S+) `),
	}
}
