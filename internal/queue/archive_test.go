package queue

import (
	"bytes"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAPieceOfAnySizeIsReadBackByItsTenantAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	for id, piece := range map[string][]byte{"small": []byte("text"), "chunked": noise()} {
		Must(t, f.store.Archive("acme").Put(t.Context(), id, archive.Piece{Data: piece, Format: "chat"}))
		got, err := f.conn.Archive("acme").Get(t.Context(), id)
		Must(t, err)
		Equal(t, id+" is whole", bytes.Equal(got.Data, piece), true)
		Equal(t, "format", got.Format, "chat")
	}
	_, err := f.conn.Archive("globex").Get(t.Context(), "small")
	wantError(t, err, archive.ErrExpired)
}

func TestRenewRewritesEveryPartOfAPieceUnlessItIsFresh(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	pieces := f.store.Archive("acme")
	Must(t, pieces.Put(t.Context(), "p", archive.Piece{Data: noise(), Format: "chat"}))
	renew := func() error {
		_, err := pieces.Renew(t.Context(), "p", time.Time{})
		return err
	}
	head := events.ArchiveSubject("acme", "p", "head")
	Must(t, renew())
	Equal(t, "writes of a head and three chunks", f.latest(head).Sequence, 4)

	pieces.fresh = 0
	Must(t, renew())
	Equal(t, "writes after a renewal", f.latest(head).Sequence, 8)
	Equal(t, "format", f.latest(head).Header.Get(headerFormat), "chat")

	f.remove(events.ArchiveSubject("acme", "p", "1"))
	wantError(t, renew(), archive.ErrExpired)
}

func TestRenewTrustsAKnownWriteOnlyWhileItIsFresh(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	pieces := f.store.Archive("acme")
	recent := time.Now().Add(-pieces.fresh / 2)
	written, err := pieces.Renew(t.Context(), "absent", recent)
	Must(t, err)
	Equal(t, "the time does not move without a write", written.Equal(recent), true)
	_, err = pieces.Renew(t.Context(), "absent", time.Now().Add(-pieces.fresh))
	wantError(t, err, archive.ErrExpired)
}

func TestAPieceThatDoesNotFitLeavesNoChunks(t *testing.T) {
	t.Parallel()
	released := configuredServer(t, accountWith("max_file: 1MB"))
	releasedStreams(t, released)
	inFullAccount, _ := setUp(t, released, Settings{})
	for name, f := range map[string]fixture{
		"the stream's limit": newFixture(t, Settings{MaxStorage: 8 * mib}), "the account's limit": inFullAccount,
	} {
		wantError(t, f.store.Archive("acme").Put(t.Context(), "p", archive.Piece{Data: noise()}), ErrStorageFull)
		Equal(t, "messages at "+name, f.count(archiveStream), 0)
	}
}
