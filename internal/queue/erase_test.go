package queue

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

// ofSession lists a subject of each kind that a gateway's session leaves.
func ofSession(tenant, session string) []string {
	job := events.Job{Tenant: tenant, ID: "gateway-" + session + "-key"}
	return []string{
		"compact.prefix." + tenant + "." + session + ".cut-1-0-key",
		"compact.prefix." + tenant + "." + session + ".cut-1-0-key.sum.0",
		job.WorkSubject(events.PrePass, events.Live),
		job.WorkSubject(events.Summarize, events.Batch),
		job.ResultSubject(),
		job.DeadSubject(events.Live),
		crashSubject(job.WorkSubject(events.PrePass, events.Live)),
		events.BlobSubject(tenant, job.ID+"_sum", "0"),
	}
}

func ofTenant(tenant string) []string {
	others := []string{
		events.Job{Tenant: tenant, ID: "ab"}.ResultSubject(),
		events.ArchiveSubject(tenant, "ab", "head"),
	}
	return slices.Concat(ofSession(tenant, "ab"), ofSession(tenant, "abc"), others)
}

// onDisk starts a server whose streams are in files, with the gateway's among them.
func onDisk(t *testing.T, dir string) *Conn {
	t.Helper()
	conn := connectToNew(t, embedded.Config{Store: dir})
	_, err := conn.Setup(t.Context(), Settings{}, slog.New(slog.DiscardHandler))
	Must(t, err)
	_, err = conn.js.CreateStream(
		t.Context(),
		jetstream.StreamConfig{Name: "COMPACT_PREFIX", Subjects: []string{"compact.prefix.>"}},
	)
	Must(t, err)
	return conn
}

func isStored(t *testing.T, conn *Conn, subject string) bool {
	t.Helper()
	name, err := conn.js.StreamNameBySubject(t.Context(), subject)
	Must(t, err)
	stream, err := conn.js.Stream(t.Context(), name)
	Must(t, err)
	_, err = stream.GetLastMsgForSubject(t.Context(), subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return false
	}
	Must(t, err)
	return true
}

func TestEraseTakesOneTenantOrSessionAndLeavesTheOthers(t *testing.T) {
	t.Parallel()
	// One tenant is named like a lane, and one session's id starts another's.
	all := slices.Concat(ofTenant("acme"), ofTenant("live"))
	for name, c := range map[string]struct {
		tenant, session string
		gone            []string
	}{
		"a tenant":                {"acme", "", ofTenant("acme")},
		"a tenant like a lane":    {"live", "", ofTenant("live")},
		"a session":               {"acme", "ab", ofSession("acme", "ab")},
		"a session of any tenant": {"*", "abc", slices.Concat(ofSession("acme", "abc"), ofSession("live", "abc"))},
		"a part of an id":         {"acme", "a", nil},
		"everything":              {"*", "", all},
	} {
		t.Run(name, func(t *testing.T) {
			conn := onDisk(t, t.TempDir())
			for _, subject := range all {
				_, err := conn.js.Publish(t.Context(), subject, []byte("text"))
				Must(t, err)
			}
			deleted, err := Erase(t.Context(), conn.nc, c.tenant, c.session)
			Must(t, err)
			Equal(t, "the count", deleted, len(c.gone))
			for _, subject := range all {
				Equal(t, "that "+subject+" is stored", isStored(t, conn, subject), !slices.Contains(c.gone, subject))
			}
		})
	}
}

func TestErasedTextLeavesTheServersFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	conn := onDisk(t, dir)
	for _, tenant := range []string{"acme", "globex"} {
		_, err := conn.js.Publish(t.Context(), ofSession(tenant, "ab")[0], []byte("the words of "+tenant))
		Must(t, err)
	}
	_, err := Erase(t.Context(), conn.nc, "acme", "")
	Must(t, err)

	blocks, err := fs.Glob(os.DirFS(dir), "jetstream/*/streams/COMPACT_PREFIX/msgs/*.blk")
	Must(t, err)
	var files bytes.Buffer
	for _, block := range blocks {
		data, err := fs.ReadFile(os.DirFS(dir), block)
		Must(t, err)
		files.Write(data)
	}
	Has(t, files.String(), "the words of globex")
	Lacks(t, files.String(), "the words of acme")
}
