package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAnyAddressButLoopbackNeedsTokensOrTrust(t *testing.T) {
	forgetSettings(t)
	tokens := "--tokens=" + tokenFile(t, "acme "+firstToken)
	for address, isLoopback := range map[string]bool{
		"127.0.0.1:1":      true,
		"127.8.9.10:1":     true,
		"[::1]:1":          true,
		"localhost:1":      true,
		":1":               false,
		"0.0.0.0:1":        false,
		"[::]:1":           false,
		"192.0.2.1:1":      false,
		"localhost.test:1": false,
		"127.0.0.1.test:1": false,
	} {
		t.Run(address, func(t *testing.T) {
			want := "--listen " + address + " is not a loopback address"
			if isLoopback {
				want = accepted
			}
			_, err := configure("--threshold=9", "--listen", address)
			Has(t, fmt.Sprint(err), want)

			config, err := configure("--threshold=9", "--listen", address, tokens)
			Must(t, err)
			Equal(t, "tokens", len(config.Access.Tokens), 1)
			Equal(t, "trust, with tokens", config.Access.TrustNetwork, false)

			config, err = configure("--threshold=9", "--listen", address, "--trust-network")
			Must(t, err)
			Equal(t, "trust", config.Access.TrustNetwork, true)
		})
	}
}

func TestAnEmptyTokenFileDoesNotOpenTheGateway(t *testing.T) {
	forgetSettings(t)
	path := tokenFile(t, "")
	_, err := configure("--threshold=9", "--listen=:1", "--tokens", path)
	Equal(t, "the error", fmt.Sprint(err), "--tokens "+path+": it holds no token")
}

func TestHeadersSetOnlyWhatIsAllowed(t *testing.T) {
	forgetSettings(t)
	type allowed struct{ threshold, tenant bool }
	for flags, want := range map[string]allowed{
		"":                                 {},
		"--allow-headers=threshold":        {threshold: true},
		"--allow-headers=tenant":           {tenant: true},
		"--allow-headers=tenant,threshold": {threshold: true, tenant: true},
	} {
		config, err := configure(strings.Fields("--threshold=9 " + flags)...)
		Must(t, err)
		Equal(t, "allowed by "+flags, allowed{config.Access.AllowThreshold, config.Access.AllowTenant}, want)
	}
}

func TestAPolicyMayNotAskForAModelThatIsNotThere(t *testing.T) {
	forgetSettings(t)
	for _, c := range []struct{ summarizer, flags, want string }{
		{"fleet", "", "rule 2: summarizer fleet needs --llm-model"},
		{"fleet", "--llm-model=small", accepted},
		{"fleet", "--nats=nats://127.0.0.1:1", accepted},
		{"agent", "", accepted},
	} {
		t.Run(c.summarizer+" "+c.flags, func(t *testing.T) {
			rules := tokenFile(t, "[[rule]]\nshare = 5\n[[rule]]\nsummarizer = '"+c.summarizer+"'")
			args := append([]string{"serve", "--threshold=9", "--policy", rules}, strings.Fields(c.flags)...)
			command, err := parser(cli.Streams{}).Parse(args)
			Must(t, err)
			_, err = command.Selected().Target.Addr().Interface().(*serveCommand).readPolicy()
			Has(t, fmt.Sprint(err), c.want)
		})
	}
}
