package worker

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/compactd/compactd/internal/events"
)

const defaultMaxBytes = 256 << 20

// memory divides a worker's memory among running jobs. Small and large jobs draw on different
// pools, because a pool serves its waiters in order and a small job must not wait behind a large one.
//
// With a limit of L, the small jobs of all sources share L in equal parts, and large jobs share 2 L.
type memory struct {
	small map[*source]pool
	large pool
	// largeByStage keeps summaries, which can take minutes, to half of the large pool, unless one alone needs more.
	largeByStage map[events.Stage]pool
	// sources fixes the order in which a job takes several pools, so that two cannot deadlock.
	sources []*source
}

// pool is an amount of bytes.
type pool struct {
	size int64
	free *semaphore.Weighted
}

func newPool(size int64) pool { return pool{size, semaphore.NewWeighted(size)} }

func newMemory(sources []*source, limit int64) *memory {
	m := &memory{
		small:        map[*source]pool{},
		large:        newPool(2 * limit),
		largeByStage: map[events.Stage]pool{events.PrePass: newPool(2 * limit), events.Summarize: newPool(limit)},
		sources:      sources,
	}
	for _, src := range sources {
		m.small[src] = newPool(limit / int64(len(sources)))
	}
	return m
}

// heldBySummaries reports whether large summaries hold memory, or wait for it. It may then not be free for minutes.
func (m *memory) heldBySummaries() bool {
	summaries := m.largeByStage[events.Summarize]
	if !summaries.free.TryAcquire(summaries.size) {
		return true
	}
	summaries.free.Release(summaries.size)
	return false
}

// maxJobMemory is the most that one job may need. With the default limit, that keeps a worker under 1 GB.
// A lower limit only makes jobs wait, and refuses none that the default would take.
func maxJobMemory(limit int64) int64 { return 3 * max(limit, defaultMaxBytes) }

// claim is a job's part of one pool. A job that needs more than the whole pool runs when it has all of it.
type claim struct {
	pool  pool
	bytes int64
}

func (c claim) amount() int64 { return min(c.bytes, c.pool.size) }

func (m *memory) isSmall(src *source, bytes int64) bool {
	const smallJobsAtLeast = 4
	return bytes <= m.small[src].size/smallJobsAtLeast
}

// claimsOf says what a job takes. One that has crashed a worker runs alone, so that no other is blamed if
// it does so again. In the summarize stage that means only in its lane, or it would hold up the other for minutes.
func (m *memory) claimsOf(src *source, bytes int64, alone bool) []claim {
	own := m.small[src]
	stage := m.largeByStage[src.stage]
	switch {
	case !alone && m.isSmall(src, bytes):
		return []claim{{own, bytes}}
	case !alone:
		return []claim{{stage, bytes}, {m.large, bytes}}
	case src.stage == events.Summarize:
		return []claim{{stage, bytes}, {m.large, bytes}, {own, own.size}}
	}
	claims := []claim{{stage, stage.size}, {m.large, bytes}}
	for _, other := range m.sources {
		if other.stage == src.stage {
			claims = append(claims, claim{m.small[other], m.small[other].size})
		}
	}
	return claims
}

// reserve waits until a job that needs so many bytes fits beside those that are running.
func (m *memory) reserve(ctx context.Context, src *source, bytes int64, alone bool) (release func(), err error) {
	// A pre-pass job that waited for a model's memory would keep its slot from jobs that need little.
	if src.stage == events.PrePass && !m.isSmall(src, bytes) && m.heldBySummaries() {
		const patience = 2 * time.Second
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience, errMustWait)
		defer cancel()
	}
	var held []claim
	release = func() {
		for _, c := range held {
			c.pool.free.Release(c.amount())
		}
	}
	for _, c := range m.claimsOf(src, bytes, alone) {
		if c.pool.free.Acquire(ctx, c.amount()) != nil {
			release()
			return nil, context.Cause(ctx)
		}
		held = append(held, c)
	}
	return release, nil
}
