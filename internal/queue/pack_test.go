package queue

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestABodyIsPackedNoMoreThanItMustBe(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	limit := f.conn.inlineLimit()
	for id, c := range map[string]struct {
		body             []byte
		how              Packing
		encoding, chunks string
	}{
		"at-the-limit":        {body: make([]byte, limit)},
		"one-byte-over":       {body: make([]byte, limit+1), encoding: "zstd"},
		"incompressible":      {body: noise(), chunks: "3"},
		"still-large":         {body: append(noise(), make([]byte, limit)...), encoding: "zstd", chunks: "3"},
		"compression-refused": {body: make([]byte, largeBytes), how: Packing{Uncompressed: true}, chunks: "3"},
	} {
		msg := nats.NewMsg("compact.request.live.acme." + id)
		msg.Data = c.body
		Must(t, f.conn.Pack(t.Context(), msg, c.how))
		Equal(t, id+": encoding", msg.Header.Get(HeaderEncoding), c.encoding)
		Equal(t, id+": chunks", msg.Header.Get(HeaderChunks), c.chunks)

		Must(t, f.conn.Publish(t.Context(), msg))
		body, err := f.conn.Unpack(t.Context(), f.latest(msg.Subject))
		Must(t, err)
		Equal(t, id+": the body is whole", bytes.Equal(body, c.body), true)
	}
}

func TestSendingABodyAgainStoresNoNewChunks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	f.put(requestSubject, first, noise())
	f.put(summarySubject, first, noise())
	Equal(t, "chunks", f.count(blobStream), 3)
}

func TestUnpackRefusesHeadersThatDoNotMatchTheBody(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	event := f.put(requestSubject, first, noise())
	for _, c := range []struct{ header, value, want string }{
		{HeaderSize, "", "invalid_event: a compressed or chunked body needs its decoded size"},
		{HeaderSize, "-1", "invalid_event: a compressed or chunked body needs its decoded size"},
		{HeaderSize, "999999999", "invalid_event: the body declares 999999999 bytes; the limit is"},
		{HeaderSize, "10", "invalid_event: the chunks hold more than the 10 bytes"},
		{HeaderSize, "2000000", "invalid_event: the body is 1228800 bytes, but Compactd-Size declares 2000000"},
		{HeaderChunks, "0", "invalid_event: the header Compactd-Chunks must be a number"},
		{HeaderChunks, "99999", "invalid_event: the header Compactd-Chunks must be a number"},
		{HeaderChunks, "2", "invalid_event: the chunks do not match the SHA-256"},
		{HeaderChunks, "4", "payload_missing: chunk 3 of 4"},
		{HeaderChecksum, "00", "invalid_event: the chunks do not match the SHA-256"},
		{HeaderBlob, "anotherjob_x", "invalid_event: the header Compactd-Blob must be the job's id"},
		{HeaderBlob, "j_*", "invalid_event: the header Compactd-Blob must be the job's id"},
		{HeaderEncoding, "gzip", `invalid_event: the header Compactd-Encoding is "gzip"`},
		{HeaderEncoding, "zstd", "invalid_event: the body is not zstd"},
	} {
		changed := copyOf(event, requestSubject).Header
		changed.Set(c.header, c.value)
		_, err := f.store.Unpack(t.Context(), &Message{Subject: requestSubject, Header: changed})
		Has(t, fmt.Sprint(err), c.want)
	}
}

func TestChunksAreLookedForOnlyUnderTheSubjectsTenant(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	event := f.put(requestSubject, first, noise())
	event.Subject = "compact.request.live.globex.j"
	_, err := f.store.Unpack(t.Context(), event)
	Has(t, fmt.Sprint(err), "payload_missing: chunk 0 of 3")
}
