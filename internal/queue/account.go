package queue

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// allowance is what the NATS account may store, in bytes of one replica. A limit of zero or less is none.
type allowance struct {
	limit, used, reserved int64
	// perStream is the highest byte limit that one stream may have.
	perStream int64
}

// account returns the allowance for streams like this one. If it cannot be read, it has no limits.
func (s *Store) account(ctx context.Context, like jetstream.StreamConfig) allowance {
	if s.noAccountInfo.Load() {
		return allowance{}
	}
	ctx, done := s.conn.denials.watch(ctx, "$JS.API.INFO", requestTimeout)
	defer done()
	info, err := s.conn.js.AccountInfo(ctx)
	if err != nil {
		s.noAccountInfo.Store(errors.Is(denialOr(ctx, err), ErrDenied))
		return allowance{}
	}
	return allowanceOf(info, like)
}

func allowanceOf(info *jetstream.AccountInfo, like jetstream.StreamConfig) allowance {
	// An account has either one limit that counts every replica, or one for each number of replicas that counts one.
	tier, tiered := info.Tiers["R"+strconv.Itoa(like.Replicas)]
	if !tiered {
		tier = info.Tier
	}
	a := allowance{
		limit: tier.Limits.MaxStore, perStream: tier.Limits.StoreMaxStreamBytes,
		used: int64(tier.Store), reserved: int64(tier.ReservedStore),
	}
	if like.Storage == jetstream.MemoryStorage {
		a = allowance{
			limit: tier.Limits.MaxMemory, perStream: tier.Limits.MemoryMaxStreamBytes,
			used: int64(tier.Memory), reserved: int64(tier.ReservedMemory),
		}
	}
	replicas := int64(max(1, like.Replicas))
	a.used /= replicas
	if !tiered {
		a.limit /= replicas
		a.reserved /= replicas
	}
	return a
}
