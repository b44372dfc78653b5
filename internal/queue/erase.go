package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

// Erase overwrites and deletes a tenant's messages in all of compactd's streams, and counts them. The tenant may
// be "*". With a session's id it takes only its prefixes, and the gateway's jobs for it. Archived pieces name no session.
func Erase(ctx context.Context, nc *nats.Conn, tenant, session string) (deleted int, err error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return 0, err
	}
	names := js.StreamNames(ctx, jetstream.WithStreamListSubject("compact.>"))
	for name := range names.Name() {
		n, failed := eraseIn(ctx, js, name, func(subject string) bool {
			owner, name := namesIn(subject)
			isOfSession := name == session && strings.HasPrefix(subject, "compact.prefix.") ||
				strings.HasPrefix(name, "gateway-"+session+"-")
			return (tenant == "*" || owner == tenant) && (session == "" || isOfSession)
		})
		deleted += n
		err = errors.Join(err, failed)
	}
	return deleted, errors.Join(err, names.Err())
}

// namesIn returns a subject's tenant, and the job, blob, piece or session that follows it.
func namesIn(subject string) (tenant, name string) {
	tokens := append(strings.Split(subject, "."), "", "", "")
	if slices.Contains([]string{"result", "blob", "archive", "prefix"}, tokens[1]) {
		return tokens[2], tokens[3]
	}
	job := events.JobOf(subject) // the subjects of events have their lane first
	return job.Tenant, job.ID
}

func eraseIn(
	ctx context.Context,
	js jetstream.JetStream,
	name string,
	matches func(string) bool,
) (deleted int, err error) {
	stream, err := js.Stream(ctx, name)
	if err != nil {
		return 0, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return 0, err
	}
	for subject, copies := range info.State.Subjects {
		if !matches(subject) {
			continue
		}
		for range copies {
			// A purge would leave the text in the server's files.
			message, err := stream.GetLastMsgForSubject(ctx, subject)
			if err == nil {
				err = stream.SecureDeleteMsg(ctx, message.Sequence)
			}
			if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
				return deleted, fmt.Errorf("delete from %s: %w", name, err)
			}
			deleted++
		}
	}
	return deleted, nil
}
