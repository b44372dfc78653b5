package embedded

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestAnAddressIsOnLoopbackUnlessItNamesAHost(t *testing.T) {
	for address, want := range map[string]string{
		":4222":        "127.0.0.1 4222",
		"0.0.0.0:4222": "0.0.0.0 4222",
		"[::1]:4222":   "::1 4222",
		":0":           "127.0.0.1 -1", // the server's value for any free port
	} {
		host, port, err := splitAddress(address)
		Must(t, err)
		Equal(t, address, fmt.Sprint(host, " ", port), want)
	}
	for _, address := range []string{"4222", "localhost", ":nats", ":65536", ":-1"} {
		_, _, err := splitAddress(address)
		Has(t, fmt.Sprint(err), "write it as HOST:PORT")
	}
}

func TestStreamsOutliveTheServerOnlyInANamedStore(t *testing.T) {
	for store, kept := range map[string]bool{"": false, filepath.Join(t.TempDir(), "new", "store"): true} {
		// run starts a server, uses it, and stops it.
		run := func(use func(jetstream.JetStream)) {
			server, err := Start(t.Context(), Config{Store: store})
			Must(t, err)
			dir := server.server.StoreDir()
			nc, err := server.Connect()
			Must(t, err)
			js, err := jetstream.New(nc)
			Must(t, err)
			use(js)
			nc.Close()
			Must(t, server.Close())
			_, err = os.Stat(dir)
			Equal(t, "the folder is kept", err == nil, kept)
		}
		run(func(js jetstream.JetStream) {
			_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S"})
			Must(t, err)
		})
		run(func(js jetstream.JetStream) {
			_, err := js.Stream(t.Context(), "S")
			Equal(t, "the stream is kept", err == nil, kept)
		})
	}
}

func TestAFailedStartNamesItsCauseAndFreesItsStore(t *testing.T) {
	running := Config{Listen: "127.0.0.1:0", Store: t.TempDir()}
	server, err := Start(t.Context(), running)
	Must(t, err)
	defer func() { Must(t, server.Close()) }()

	free := t.TempDir()
	file := filepath.Join(free, "file")
	Must(t, os.WriteFile(file, nil, 0o600))
	for want, config := range map[string]Config{
		"is in use by another process": {Store: running.Store},
		"create the store":             {Store: file},
		"listening on port":            {Listen: strings.TrimPrefix(server.URL(), "nats://"), Store: free},
	} {
		_, err := Start(t.Context(), config)
		Has(t, fmt.Sprint(err), want)
	}
	next, err := Start(t.Context(), Config{Store: free})
	Must(t, err)
	Must(t, next.Close())
}
