package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/store"
	. "github.com/compactd/compactd/internal/testkit"
)

// forgetSettings keeps the variables of whoever runs the tests from acting as flags or base URLs.
func forgetSettings(t *testing.T) {
	t.Helper()
	t.Setenv("CODEX_HOME", t.TempDir())
	t.Setenv("OPENAI_API_BASE", "")
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if strings.HasPrefix(name, "COMPACTD_") || strings.HasPrefix(name, "NATS_") ||
			strings.HasSuffix(name, "_BASE_URL") {
			t.Setenv(name, "") // this restores it afterwards
			Must(t, os.Unsetenv(name))
		}
	}
}

// configure takes flags as far as serve does before it opens a port.
func configure(flags ...string) (gateway.Config, error) {
	command, err := parser(cli.Streams{}).Parse(append([]string{"serve"}, flags...))
	if err != nil {
		return gateway.Config{}, err
	}
	serve := command.Selected().Target.Addr().Interface().(*serveCommand)
	config, err := serve.Gateway.config()
	if err != nil {
		return config, err
	}
	err = serve.setAccess(&config.Access)
	return config, err
}

// accepted is the error of flags that are fine, as it is printed.
const accepted = "<nil>"

func TestUnworkableFlagsAreRefusedByName(t *testing.T) {
	forgetSettings(t)
	for flags, want := range map[string]string{
		"":                                    accepted,
		"--threshold=0":                       "threshold",
		"--threshold=-1":                      "threshold",
		"--threshold=9 --target=0":            "--target is 0",
		"--threshold=9 --target=9":            accepted,
		"--threshold=9 --target=10":           "--target 10 is above --threshold 9",
		"--threshold=9 --overhead-tokens=-1":  "overhead",
		"--threshold=9 --tenant=a.b":          `the tenant "a.b" is not valid`,
		"--threshold=9 --allow-headers=model": "--allow-headers",

		"--threshold=9 --nats=nats://127.0.0.1:1":               accepted,
		"--threshold=9 --nats=nats://127.0.0.1:1 --store=d":     "pass --nats or --store, not both",
		"--threshold=9 --nats=nats://127.0.0.1:1 --llm-model=m": "give --llm-model to them",

		"--threshold=9 --summarizer=mine":                            "--summarizer must be one of",
		"--threshold=9 --summarizer=fleet":                           "--summarizer fleet needs --llm-model",
		"--threshold=9 --summarizer=fleet --llm-model=m":             accepted,
		"--threshold=9 --summarizer=fleet --nats=nats://127.0.0.1:1": accepted,
		"--threshold=9 --summarizer=agent --llm-model=m":             "would never use --llm-model",
		"--threshold=9 --summarizer=none --llm-model=m":              "would never use --llm-model",

		"--threshold=9 --max-body-mib=0":                          "--max-body-mib must be from 1 to 1024",
		"--threshold=9 --max-body-mib=1025":                       "--max-body-mib must be from 1 to 1024",
		"--threshold=9 --max-body-mib=128 --max-inflight-mib=257": accepted,
		"--threshold=9 --max-inflight-mib=0":                      "--max-inflight-mib must be 1 or more",

		"--threshold=9 --wait=0s":              "--wait and --prefix-storage-mib must be above 0",
		"--threshold=9 --prefix-storage-mib=0": "--wait and --prefix-storage-mib must be above 0",
		"--threshold=9 --prefix-ttl=999ms":     "--prefix-ttl a second or more",
		"--threshold=9 --prefix-ttl=1s":        accepted,
	} {
		t.Run(flags, func(t *testing.T) {
			_, err := configure(strings.Fields(flags)...)
			Has(t, fmt.Sprint(err), want)
		})
	}
}

func TestABadUpstreamIsRefusedWithoutBeingQuoted(t *testing.T) {
	forgetSettings(t)
	for _, flag := range []string{"--upstream", "--openai-upstream", "--anthropic-upstream", "--gemini-upstream"} {
		for _, upstream := range []string{
			"secret.test", "secret.test:80", "ftp://secret.test", "http:///secret", "http://secret test",
			"https://user:secret@a.test", "https://secret@a.test",
		} {
			_, err := configure("--threshold=9", flag, upstream)
			Has(t, fmt.Sprint(err), "an upstream must be an http:// or https:// URL")
			Lacks(t, fmt.Sprint(err), "secret")
		}
	}
}

func TestAVendorsOwnUpstreamWins(t *testing.T) {
	forgetSettings(t)
	// The order is OpenAI, Anthropic, Gemini. Nil leaves the vendor's default.
	for flags, want := range map[string]string{
		"":                                   "<nil> <nil> <nil>",
		"--upstream=http://a.test/p":         "http://a.test/p http://a.test/p http://a.test/p",
		"--openai-upstream=https://b.test":   "https://b.test <nil> <nil>",
		"--anthropic-upstream=http://b.test": "<nil> http://b.test <nil>",
		"--upstream=http://a.test --gemini-upstream=http://b.test": "http://a.test http://a.test http://b.test",
	} {
		config, err := configure(strings.Fields("--threshold=9 " + flags)...)
		Must(t, err)
		to := config.Upstreams
		Equal(
			t,
			"the upstreams of "+flags,
			fmt.Sprint(to[provider.OpenAI], to[provider.Anthropic], to[provider.Gemini]),
			want,
		)
	}
}

func TestFlagsReachTheGatewayInItsUnits(t *testing.T) {
	forgetSettings(t)
	config, err := configure(strings.Fields(`--threshold=900 --target=300 --overhead-tokens=20 --wait=2s --dry-run
		--tenant=acme --max-body-mib=2 --max-inflight-mib=5000 --max-upstream-mib=3
		--prefix-ttl=1h --prefix-storage-mib=6000 --replicas=3`)...)
	Must(t, err)
	Equal(t, "the threshold", config.Threshold, 900)
	Equal(t, "the target", config.Target, 300)
	Equal(t, "the overhead", config.Overhead, 20)
	Equal(t, "the wait", config.Wait, 2*time.Second)
	Equal(t, "a dry run", config.DryRun, true)
	Equal(t, "the tenant", config.Access.Tenant, "acme")
	Equal(t, "the default fallback", config.Options.Fallback, "digest")
	Equal(t, "the largest body", config.MaxBodyBytes, 2<<20)
	Equal(t, "the bytes in flight", config.MaxInflightBytes, 5000<<20)
	Equal(t, "the provider's limit", config.MaxUpstreamBytes, 3<<20)
	Equal(t, "the store", config.Store, store.Config{TTL: time.Hour, MaxBytes: 6000 << 20, Replicas: 3})
}
