package pipeline

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/transcript"
)

// runningPhase is a phase that has begun. It gets a span and a line in the result, so that a phase is only its rule.
type runningPhase struct {
	compaction       *Compaction
	name             string
	span             trace.Span
	started, stopped time.Time
}

func (c *Compaction) begin(ctx context.Context, name string) *runningPhase {
	p := &runningPhase{compaction: c, name: name, started: time.Now()}
	_, p.span = c.config.Tracer.Start(ctx, name, trace.WithTimestamp(p.started))
	return p
}

// stopClock is for a phase whose token count is known only later.
func (p *runningPhase) stopClock() { p.stopped = time.Now() }

func (p *runningPhase) fail(code events.Code) { tracing.MarkError(p.span, code) }

// end reports the phase, with the uncorrected size that it left.
func (p *runningPhase) end(size int) {
	if p.stopped.IsZero() {
		p.stopClock()
	}
	c := p.compaction
	if c.now != nil && c.session.Options.Explain {
		c.result.Blocks = explain(c.session, c.now, c.result.Blocks, p.name)
	}
	before := c.result.TokensBefore
	if n := len(c.result.Phases); n > 0 {
		before = c.result.Phases[n-1].TokensAfter
	}
	after := c.scale.Corrected(size)
	elapsed := float64(p.stopped.Sub(p.started)) / float64(time.Millisecond)
	c.result.Phases = append(c.result.Phases, events.Phase{Name: p.name, TokensAfter: after, MS: elapsed})

	if p.span.IsRecording() {
		edits := c.edits
		if before != after {
			edits = countEdits(c.session, c.now)
		}
		p.span.SetAttributes(
			tracing.Phase.String(p.name),
			tracing.TokensBefore.Int(before),
			tracing.TokensAfter.Int(after),
			tracing.BlocksReplaced.Int(max(0, edits.replaced-c.edits.replaced)),
			tracing.BlocksRemoved.Int(edits.removed-c.edits.removed),
			tracing.SkillsPruned.Int(edits.skillsPruned-c.edits.skillsPruned),
		)
		c.edits = edits
	}
	p.span.End(trace.WithTimestamp(p.stopped))
}

type editCounts struct{ replaced, removed, skillsPruned int }

func countEdits(s *analysis.Session, now *transcript.View) (edits editCounts) {
	for _, b := range s.Transcript.Blocks {
		switch {
		case b.Blank(): // it held only an earlier handoff or snapshot, or nothing
		case now.Removed(b):
			edits.removed++
		case !now.Intact(b):
			edits.replaced++
		}
	}
	for _, skill := range s.Skills {
		if skill.WasAvailable() && !skill.Available(now) {
			edits.skillsPruned++
		}
	}
	return edits
}
