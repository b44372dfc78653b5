package queue

import (
	"context"

	"github.com/compactd/compactd/internal/events"
)

// WhyBatchWaits asks the workers what keeps a tenant's batch jobs from running. It returns "" if nothing does.
func (c *Conn) WhyBatchWaits(ctx context.Context, tenant string) string {
	reply, err := c.request(ctx, askSubject(tenant, "batch_jobs", askWhy), nil)
	if err != nil {
		return "no worker answers; start one, or check the connection to NATS"
	}
	return string(reply.Data)
}

func (s *Store) whyBatchWaits(ctx context.Context, tenant string) string {
	if s.IsPaused(tenant) {
		return "the stream " + resultStream + " is over 80% full, and this tenant holds a large part of it; " +
			"wait for its results to expire, or " + raiseLimit
	}
	for _, stage := range events.Stages() {
		consumer, err := s.conn.js.Consumer(ctx, streamOf(anyJob.WorkSubject(stage, events.Batch)), consumerName)
		if err != nil {
			continue
		}
		if info := consumer.CachedInfo(); info.NumPending > 0 && info.NumWaiting+info.NumAckPending == 0 {
			return "no worker takes batch jobs in the stage " + stage.Name() + "; check --lanes and --stages"
		}
	}
	return ""
}
