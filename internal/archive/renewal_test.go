package archive_test

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/offline"
	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/transcript"
)

func TestTheHundredthCompactionReadsOnlyItsRestorePoint(t *testing.T) {
	t.Parallel()
	nc := rig.Connect(t, rig.Server(t))
	conn, err := queue.NewConn(nc)
	Must(t, err)
	store, err := conn.Setup(t.Context(), queue.Settings{InMemory: true}, slog.New(slog.DiscardHandler))
	Must(t, err)
	pieces := store.Archive("acme")

	current := Render("chat", User("Go."))
	var bytesRead, messagesRead []uint64
	for i := range 100 {
		tag := fmt.Sprint("w", i)
		request := client.Request{Transcript: Continue("chat", current, tag, Work(tag, 20, 500)), Threshold: 9000}
		request.Options = client.Options{Archive: true, Fallback: "digest"}
		result, _, err := offline.Compact(t.Context(), request)
		Must(t, err)
		current = result.Transcript
		before := nc.Stats()
		Must(t, archive.Save(t.Context(), pieces, transcript.Chat, request.Transcript, current))
		bytesRead = append(bytesRead, nc.Stats().InBytes-before.InBytes)
		messagesRead = append(messagesRead, nc.Stats().InMsgs-before.InMsgs)
	}
	t.Logf("the second read %d bytes, the hundredth %d", bytesRead[1], bytesRead[99])
	Equal(t, "messages read", messagesRead[99], messagesRead[1])
	// The restore point lists two more ids for each compaction, and nothing else grows.
	Equal(t, "under 64 bytes more for each compaction", bytesRead[99] < bytesRead[1]+98*64, true)

	restored, err := archive.Restore(t.Context(), pieces, current)
	Must(t, err)
	Has(t, Read(restored).Text(), Prose("src/w0_0.go", 500))
}
