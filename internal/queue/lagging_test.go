package queue

import (
	"bytes"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

// withLaggingReplica returns a fixture whose direct gets find nothing. Only a stream's leader has its messages.
func withLaggingReplica(t *testing.T) fixture {
	t.Helper()
	conn := configuredServer(t, `mappings {"$JS.API.DIRECT.GET.>": "lagging.>"}`)
	_, err := conn.nc.Subscribe("lagging.>", func(question *nats.Msg) {
		_ = question.RespondMsg(&nats.Msg{Header: nats.Header{"Status": {"404"}}})
	})
	Must(t, err)
	f, _ := setUp(t, conn, Settings{InMemory: true, MaxStorage: 100 * mib})
	return f
}

func TestAWorkerDoesNotTakeAReplicasMissForExpiry(t *testing.T) {
	t.Parallel()
	f := withLaggingReplica(t)
	pieces := f.store.Archive("acme")
	pieces.fresh = 0
	Must(t, pieces.Put(t.Context(), "p", archive.Piece{Data: noise(), Format: "chat"}))
	_, err := f.conn.Read(t.Context(), events.ArchiveSubject("acme", "p", "head"))
	wantError(t, err, ErrNotFound)

	_, err = pieces.Renew(t.Context(), "p", time.Time{})
	Must(t, err)
	got, err := pieces.Get(t.Context(), "p")
	Must(t, err)
	Equal(t, "the piece is whole", bytes.Equal(got.Data, noise()), true)
	Equal(t, "format", got.Format, "chat")
}

func TestEraseFindsWhatAReplicaDoesNotShow(t *testing.T) {
	t.Parallel()
	for name, session := range map[string]string{"a tenant": "", "a session": "s"} {
		f := withLaggingReplica(t)
		result := events.NewResult()
		result.SessionID = "s"
		_, err := f.store.PutResult(t.Context(), &Message{Subject: requestSubject}, result)
		Must(t, err)
		deleted, err := Erase(t.Context(), f.conn.nc, "acme", session)
		Must(t, err)
		Equal(t, name+": deleted", deleted, 1)
		Equal(t, name+": results left", f.count(resultStream), 0)
	}
}

func TestEraseLeavesAnOperatorsOwnStream(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	_, err := f.conn.js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "AUDIT", Subjects: []string{"compact.audit.>"}, Storage: jetstream.MemoryStorage,
	})
	Must(t, err)
	_, err = f.conn.js.Publish(t.Context(), "compact.audit.acme.j", nil)
	Must(t, err)
	_, err = Erase(t.Context(), f.conn.nc, "*", "")
	Must(t, err)
	Equal(t, "messages left", f.count("AUDIT"), 1)
}
