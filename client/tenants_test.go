package client_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestATenantHasEveryFeatureAndReachesNoOtherTenant(t *testing.T) {
	// The shipped accounts, less their permissions: the imports alone must hold.
	loginAs := rig.Tenants(t, "../deploy/nats/tenants.conf", func(line string) bool {
		return !strings.Contains(line, "publish: [")
	})
	ctx := rig.Context(t)
	rig.Worker(t, loginAs("compactd"), worker.Config{})
	acme := rig.Client(t, loginAs("acme"), client.WithTenant("acme"))
	globex := rig.Connect(t, loginAs("globex"))
	overheard, err := globex.SubscribeSync("compact.*.acme.large")
	Must(t, err)

	noise := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large := client.Request{
		JobID: "large", Threshold: 1e9, Transcript: Render("chat", User(base64.StdEncoding.EncodeToString(noise))),
	}
	result, err := acme.Compact(ctx, large)
	Must(t, err)
	Equal(t, "a large payload comes back", string(result.Transcript) == string(large.Transcript), true)
	archived, err := acme.Compact(ctx, client.Request{
		Transcript: Render("chat", User("Go."), Work("a", 4, 900)), Threshold: 2000,
		Options: client.Options{Archive: true},
	})
	Must(t, err)
	_, err = acme.Restore(ctx, archived.Transcript)
	Must(t, err)
	_, err = rig.Client(t, loginAs("globex"), client.WithTenant("globex")).Restore(ctx, archived.Transcript)
	is(t, err, client.ErrExpired)
	ref := regexp.MustCompile(`recall (\d{18}:1-\d+)`).FindSubmatch(archived.Transcript)[1]
	recall := func(nc *nats.Conn, tenant string) string {
		subject := "compact.blob." + tenant + ".ask.archive.recall"
		reply, err := nc.Request(subject, fmt.Appendf(nil, `{"ref":%q}`, ref), 10*time.Second)
		if err != nil {
			return err.Error()
		}
		return string(reply.Data)
	}
	Has(t, recall(rig.Connect(t, loginAs("acme")), "acme"), "[message 1: user]")
	Has(t, recall(globex, "globex"), `"expired: `)
	Has(t, recall(globex, "acme"), "no responders")
	Has(t, recall(rig.Connect(t, loginAs("compactd")), "*"), `"bad_request: `)
	Equal(t, "why its batch waits", acme.WhyBatchWaits(ctx), "")
	_, err = acme.Result(ctx, client.Job{ID: "absent"})
	is(t, err, client.ErrUnknownJob)

	// Reading, directly or through the JetStream API.
	for subject, body := range map[string]string{
		"$JS.API.DIRECT.GET.COMPACT_RESULT.compact.result.acme.large": "",
		"$JS.API.DIRECT.GET.COMPACT_RESULT.compact.result.*.large":    "",
		"$JS.API.DIRECT.GET.COMPACT_RESULT.compact.result.globex.x":   `{"seq":1}`,
		"$JS.API.DIRECT.GET.COMPACT_RESULT":                           `{"seq":1}`,
		"$JS.API.STREAM.MSG.GET.COMPACT_RESULT":                       `{"seq":1}`,
		"$JS.API.STREAM.INFO.COMPACT_RESULT":                          `{"subjects_filter":">"}`,
	} {
		if reply, err := globex.Request(subject, []byte(body), 300*time.Millisecond); err == nil {
			Lacks(t, string(reply.Data)+fmt.Sprint(reply.Header), "acme", "sequence", "Nats-Sequence")
		}
	}

	// Forging, directly or through a reply subject.
	Must(t, globex.Publish("compact.result.acme.forged", []byte("x")))
	Must(t, globex.Publish("compact.request.live.acme.forged", []byte("x")))
	Must(t, globex.PublishRequest("compact.request.live.globex.bait", "compact.result.acme.forged", []byte("x")))
	Must(t, globex.PublishRequest("$JS.API.DIRECT.GET.COMPACT_RESULT.compact.result.globex.bait",
		"compact.result.acme.forged", nil))

	// Naming another tenant's chunks in an event of one's own.
	event, err := events.Msgpack.EncodeRequest(&events.Request{
		Version: 1, Threshold: 99, Transcript: Render("chat", User("private")),
	})
	Must(t, err)
	_, err = rig.Connect(t, loginAs("acme")).Request("compact.blob.acme.j_x.0", event, 5*time.Second)
	Must(t, err)
	Must(t, globex.PublishMsg(&nats.Msg{Subject: "compact.request.live.globex.j", Header: nats.Header{
		"Compactd-Blob": {"j_x"}, "Compactd-Chunks": {"1"}, "Compactd-Size": {fmt.Sprint(len(event))},
		"Compactd-Checksum": {fmt.Sprintf("%x", sha256.Sum256(event))},
	}}))
	own, err := client.New(globex, client.WithTenant("globex"))
	Must(t, err)
	stolen, _ := own.Wait(ctx, client.Job{ID: "j"})
	Equal(t, "naming another's chunks", stolen.Code(), "payload_missing")

	_, err = acme.Result(ctx, client.Job{ID: "forged"})
	is(t, err, client.ErrUnknownJob)
	heard, _, err := overheard.Pending()
	Must(t, err)
	Equal(t, "messages overheard", heard, 0)
	checkNoConsumers(ctx, t, loginAs("compactd"))
}

func checkNoConsumers(ctx context.Context, t *testing.T, url string) {
	t.Helper()
	js, err := jetstream.New(rig.Connect(t, url))
	Must(t, err)
	results, err := js.Stream(ctx, "COMPACT_RESULT")
	Must(t, err)
	Equal(t, "consumers that waiting made", results.CachedInfo().State.Consumers, 0)
}

func TestPermissionDeniedIsSaidAsSuch(t *testing.T) {
	loginAs := rig.Tenants(t, "../deploy/nats/tenants.conf", func(string) bool { return true })
	rig.Worker(t, loginAs("compactd"), worker.Config{})
	ctx, c := rig.Context(t), rig.Client(t, loginAs("globex"), client.WithTenant("acme"))
	_, err := c.Compact(ctx, talk("", "t"))
	is(t, err, client.ErrPermission)
	_, err = c.Wait(ctx, client.Job{ID: "j"})
	is(t, err, client.ErrPermission)
	_, err = rig.Client(t, loginAs("acme"), client.WithTenant("acme")).Compact(ctx, talk("j", "t"))
	Must(t, err)
}
