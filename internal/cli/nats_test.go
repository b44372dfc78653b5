package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/embedded"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// onLog is a log that calls a function with each line.
type onLog func(line string)

func (f onLog) Write(line []byte) (int, error) {
	f(string(line))
	return len(line), nil
}

func (f onLog) logger() *slog.Logger { return slog.New(slog.NewTextHandler(f, nil)) }

// freeAddress returns a loopback address that nothing listens on.
func freeAddress(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	Must(t, listener.Close())
	return listener.Addr().String()
}

func TestConnectWhenUpWaitsForTheServer(t *testing.T) {
	flags := NATSFlags{URL: freeAddress(t)}
	waited := false
	nc, err := flags.ConnectWhenUp(rig.Context(t), "test", onLog(func(line string) {
		if waited {
			return
		}
		waited = true
		Has(t, line, "waiting for NATS", "no servers available")
		server, err := embedded.Start(t.Context(), embedded.Config{Listen: flags.URL})
		Must(t, err)
		t.Cleanup(func() { Must(t, server.Close()) })
	}).logger())
	Must(t, err)
	nc.Close()
	Equal(t, "it waited", waited, true)
}

func TestConnectWhenUpEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	flags := NATSFlags{URL: freeAddress(t)}
	_, err := flags.ConnectWhenUp(ctx, "test", onLog(func(string) { cancel() }).logger())
	Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestAWrongPasswordFailsAtOnceAndIsNeverShown(t *testing.T) {
	config := rig.TempFile(t, []byte(`authorization {user: u, password: right}`))
	address := rig.Configured(t, config).Addr().String()
	log := onLog(func(line string) { t.Fatalf("it waited: %s", line) }).logger()
	for _, mark := range []string{"", "/", ",", "#", "@", "?", "%", " ", "://", ",nats://", "@/"} {
		password := "left" + mark + "right"
		for _, flags := range []NATSFlags{
			{URL: "nats://u:" + password + "@" + address},
			{URL: "u:" + password + "@" + address},
			{URL: address, User: "u", Password: password},
		} {
			_, err := flags.ConnectWhenUp(rig.Context(t), "test", log)
			Has(t, fmt.Sprint(err), "cannot connect to NATS")
			Lacks(t, fmt.Sprint(err, flags.Address()), "left", "right")
		}
	}
}

func TestOnlyAnAbsentServerIsWaitedFor(t *testing.T) {
	for _, c := range []struct {
		err   error
		waits bool
	}{
		{nats.ErrNoServers, true},
		{&net.OpError{Op: "dial", Err: &net.DNSError{Name: "secret", Err: "no such host"}}, true},
		{&net.OpError{Op: "dial", Err: &net.AddrError{Addr: "secret", Err: "invalid port"}}, false},
		{&net.OpError{Op: "remote error", Err: errors.New("tls: bad certificate")}, false},
		{nats.ErrAuthorization, false},
	} {
		Equal(t, c.err.Error(), isDown(withoutAddress(c.err)), c.waits)
		Lacks(t, withoutAddress(c.err).Error(), "secret")
	}
}
