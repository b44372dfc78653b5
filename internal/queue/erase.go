package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
)

// Erase overwrites and deletes a tenant's messages in all of compactd's streams, and counts them. The tenant
// may be "*". A session, unless it is "", narrows that. It is an event's session_id, or a gateway's conversation.
func Erase(ctx context.Context, nc *nats.Conn, tenant, session string) (deleted int, err error) {
	conn, err := NewConn(nc)
	if err != nil {
		return 0, err
	}
	store := conn.Store() // it asks leaders: a replica that lags would hide what must go
	streams, err := conn.streamsBySubject(ctx)
	if err != nil {
		return 0, err
	}
	subjects := slices.DeleteFunc(slices.Collect(maps.Keys(streams)), func(subject string) bool {
		return tenant != "*" && ownerOfSubject(subject).tenant != tenant
	})
	if session != "" {
		if subjects, err = store.ofSession(ctx, subjects, session); err != nil {
			return 0, err
		}
	}
	for _, subject := range subjects {
		// A purge would leave the text in the server's files.
		message, err := store.Latest(ctx, subject)
		if err == nil {
			err = streams[subject].SecureDeleteMsg(ctx, message.Sequence)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return deleted, fmt.Errorf("delete from %s: %w", streamOf(subject), err)
		}
		deleted++
	}
	return deleted, nil
}

// streamsBySubject lists all stored subjects. Each holds one message.
func (c *Conn) streamsBySubject(ctx context.Context) (map[string]jetstream.Stream, error) {
	streams := map[string]jetstream.Stream{}
	names := c.js.StreamNames(ctx, jetstream.WithStreamListSubject("compact.>"))
	for name := range names.Name() {
		if !strings.HasPrefix(name, "COMPACT_") {
			continue // an operator's own, such as one that records compact.done.>
		}
		stream, subjects, err := c.subjectsIn(ctx, name)
		if err != nil {
			return nil, err
		}
		for subject := range subjects {
			streams[subject] = stream
		}
	}
	return streams, names.Err()
}

// owner is the job, the archived piece or the gateway's conversation that a message belongs to.
type owner struct{ tenant, kind, name string }

var gatewayJob = regexp.MustCompile(`^gateway-([0-9a-f]+)-`)

func ownerOfSubject(subject string) owner {
	tokens := append(strings.Split(subject, "."), "", "", "")
	var job events.Job
	switch kind := tokens[1]; kind {
	case "archive", "prefix":
		return owner{tokens[2], kind, tokens[3]}
	case "blob":
		job, _ = ownerOf(subject)
	default:
		job = events.JobOf(subject)
	}
	if found := gatewayJob.FindStringSubmatch(job.ID); found != nil {
		return owner{job.Tenant, "prefix", found[1]}
	}
	return owner{job.Tenant, "job", job.ID}
}

// ofSession picks a session's subjects. It reads each event and result, since no subject holds a session_id.
func (s *Store) ofSession(ctx context.Context, subjects []string, session string) ([]string, error) {
	// The same input is archived once, so a piece stays if another session's result needs it too.
	owners, shared := map[owner]bool{}, map[owner]bool{}
	for _, subject := range subjects {
		o := ownerOfSubject(subject)
		id, output, err := s.sessionOf(ctx, subject)
		if err != nil {
			return nil, err
		}
		into := shared
		if id == session || o == (owner{o.tenant, "prefix", session}) {
			into = owners
			owners[o] = true
		}
		pieces, err := archive.PiecesOf(ctx, s.Archive(o.tenant), output)
		if err != nil {
			return nil, err
		}
		for _, piece := range pieces {
			into[owner{o.tenant, "archive", piece}] = true
		}
	}
	return slices.DeleteFunc(subjects, func(subject string) bool {
		o := ownerOfSubject(subject)
		return !owners[o] || shared[o]
	}), nil
}

// sessionOf returns the session_id of an event or a result, and a result's transcript. Other messages have neither.
func (s *Store) sessionOf(ctx context.Context, subject string) (id string, output []byte, err error) {
	kind := strings.Split(subject, ".")[1]
	if !slices.Contains([]string{"result", "dead", string(events.PrePass), string(events.Summarize)}, kind) {
		return "", nil, nil
	}
	var body []byte
	m, err := s.Latest(ctx, subject)
	if err == nil {
		body, err = s.Unpack(ctx, m)
	}
	if _, isDamaged := errors.AsType[*events.Failure](err); isDamaged || errors.Is(err, ErrNotFound) {
		return "", nil, nil
	}
	if err != nil {
		return "", nil, err
	}
	if kind == "result" {
		if result, err := CodecOf(m.Header).DecodeResult(body); err == nil {
			return result.SessionID, result.Transcript, nil
		}
	} else if event, err := CodecOf(m.Header).DecodeRequest(body); err == nil {
		return event.SessionID, nil, nil
	}
	return "", nil, nil
}
