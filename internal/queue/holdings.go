package queue

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

// holdings is how much of the results' stream each tenant holds. A server does
// not count bytes by subject, so they are added up from the results' headers.
type holdings struct {
	// created identifies the stream, and read is the last of its sequences that was counted.
	created time.Time
	read    uint64
	// reader delivers the headers, and last did so at the time used.
	reader jetstream.Consumer
	used   time.Time
	// runs holds each tenant's results, the oldest first.
	runs map[string][]run
}

// run is some results of one tenant that follow each other. They are dropped together.
type run struct {
	last  uint64
	bytes int64
}

// runsPerStream bounds the memory that counting takes, however small the results are.
const runsPerStream = 1000

// update counts the results that are new, and forgets those that have expired.
func (h *holdings) update(ctx context.Context, js jetstream.JetStream, stream *jetstream.StreamInfo) (err error) {
	if !h.created.Equal(stream.Created) {
		*h = holdings{created: stream.Created, runs: map[string][]run{}}
	}
	for tenant := range h.runs {
		h.forget(tenant, stream.State.FirstSeq)
	}
	for found := true; found && h.read < stream.State.LastSeq; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if found, err = h.readSome(ctx, js, stream.Config.MaxBytes/runsPerStream); err != nil {
			h.reader = nil
			return err
		}
	}
	return nil
}

func (h *holdings) readSome(ctx context.Context, js jetstream.JetStream, runBytes int64) (found bool, err error) {
	// The server deletes a reader that has been idle, so an old one is not worth trying.
	const idle = time.Minute
	if h.reader == nil || time.Since(h.used) > idle/2 {
		h.reader, err = js.CreateConsumer(ctx, resultStream, jetstream.ConsumerConfig{
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: h.read + 1, HeadersOnly: true,
			AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: idle, MemoryStorage: true, Replicas: 1,
		})
		if err != nil {
			return false, err
		}
	}
	batch, err := h.reader.FetchNoWait(500)
	if err != nil {
		return false, err
	}
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			return false, err
		}
		found, h.read, h.used = true, meta.Sequence.Stream, time.Now()
		body, _ := strconv.Atoi(msg.Headers().Get(nats.MsgSize)) // the server always sets it
		bytes := int64(body + (&nats.Msg{Subject: msg.Subject(), Header: msg.Headers()}).Size())
		tenant := events.JobOf(msg.Subject()).Tenant
		runs := h.runs[tenant]
		if last := len(runs) - 1; last >= 0 && runs[last].bytes < runBytes {
			bytes, runs = bytes+runs[last].bytes, runs[:last]
		}
		h.runs[tenant] = append(runs, run{h.read, bytes})
	}
	return found, batch.Error()
}

// forget takes out a tenant's results before a sequence.
func (h *holdings) forget(tenant string, before uint64) {
	h.runs[tenant] = slices.DeleteFunc(h.runs[tenant], func(r run) bool { return r.last < before })
	if len(h.runs[tenant]) == 0 {
		delete(h.runs, tenant)
	}
}

func (h *holdings) bytesOf(tenant string) (bytes int64) {
	for _, r := range h.runs[tenant] {
		bytes += r.bytes
	}
	return bytes
}

// largest returns the tenant that holds the most, or "" if there are no results.
func (h *holdings) largest() (tenant string, most int64) {
	for name := range h.runs {
		if bytes := h.bytesOf(name); bytes > most {
			tenant, most = name, bytes
		}
	}
	return tenant, most
}

// large returns the tenants that hold at least half as much as the largest.
func (h *holdings) large() (tenants []string) {
	_, most := h.largest()
	for name := range h.runs {
		if h.bytesOf(name) >= most/2 {
			tenants = append(tenants, name)
		}
	}
	slices.Sort(tenants)
	return tenants
}
