package store

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// A full stream drops its oldest messages, whoever owns them. So before it is full, room is made more fairly.

// In percent of the stream's limit.
const sweepAbove, sweepDownTo = 80, 60

func isCrowded(info *jetstream.StreamInfo, percent int64) bool {
	return info.Config.MaxBytes > 0 && int64(info.State.Bytes) > info.Config.MaxBytes/100*percent
}

// sweepIfCrowded sweeps in the background, unless this replica is doing so already.
func (s *stream) sweepIfCrowded(info *jetstream.StreamInfo) {
	if !isCrowded(info, sweepAbove) || !s.isSweeping.CompareAndSwap(false, true) {
		return
	}
	s.background.Go(func() {
		defer s.isSweeping.Store(false)
		ctx, cancel := context.WithTimeout(context.Background(), 2*s.transferTimeout())
		defer cancel()
		if err := s.sweep(ctx); err != nil {
			s.config.Log.Warn("old prefixes cannot be removed, so the oldest of any tenant will go",
				"stream", streamName, "error", err)
		}
	})
}

// sweep removes superseded entries, and then the oldest entries of whichever tenant has the most.
func (s *stream) sweep(ctx context.Context) error {
	handle, err := s.open(ctx)
	if err != nil {
		return err
	}
	info, err := handle.Info(ctx, jetstream.WithSubjectFilter(subjectPrefix+">"))
	if err != nil {
		return err
	}
	for _, subject := range superseded(info.State.Subjects) {
		if err := handle.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
			return err
		}
	}
	for {
		if info, err = handle.Info(ctx, jetstream.WithSubjectFilter(subjectPrefix+">")); err != nil {
			return err
		}
		if !isCrowded(info, sweepDownTo) {
			return nil
		}
		tenant, messages := largestTenant(info.State, uint64(s.chunkBytes()))
		all := jetstream.WithPurgeSubject(subjectPrefix + tenant + ".>")
		if err := handle.Purge(ctx, all, jetstream.WithPurgeKeep(messages*3/4)); err != nil {
			return err
		}
	}
}

// The tokens of a subject.
const tenantToken, conversationToken, entryToken = 2, 3, 4

// superseded returns the subjects of the cuts that a longer cut of their conversation has replaced, with their chunks.
func superseded(subjects map[string]uint64) (old []string) {
	read := func(subject string) (place Place, covers int) {
		tokens := strings.Split(subject, ".")
		if len(tokens) > entryToken {
			if entry, ok := entryOf(tokens[entryToken]); ok && !entry.IsJob {
				return Place{tokens[tenantToken], tokens[conversationToken]}, entry.Covers
			}
		}
		return Place{}, 0
	}
	longest := map[Place]int{}
	for subject := range subjects {
		place, covers := read(subject)
		longest[place] = max(longest[place], covers)
	}
	for subject := range subjects {
		if place, covers := read(subject); covers < longest[place] {
			old = append(old, subject)
		}
	}
	return old
}

// largestTenant estimates each tenant's bytes, since the stream gives only their sum.
// A chunk's size is known, and the heads are taken to share the rest evenly.
func largestTenant(state jetstream.StreamState, chunkBytes uint64) (tenant string, messages uint64) {
	heads, chunks := map[string]uint64{}, map[string]uint64{}
	var allHeads, inChunks uint64
	for subject, count := range state.Subjects {
		tokens := strings.Split(subject, ".")
		owner := tokens[tenantToken]
		if len(tokens) > entryToken+1 {
			chunks[owner] += count
			inChunks += count * chunkBytes
			count = 0
		}
		heads[owner] += count
		allHeads += count
	}
	headBytes := 1 + (state.Bytes-min(inChunks, state.Bytes))/max(1, allHeads)
	var most uint64
	for owner := range heads {
		if bytes := heads[owner]*headBytes + chunks[owner]*chunkBytes; bytes > most {
			tenant, most = owner, bytes
		}
	}
	return tenant, heads[tenant] + chunks[tenant]
}
