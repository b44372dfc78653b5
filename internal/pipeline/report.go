package pipeline

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/transcript"
)

// reporter gives each phase its span and its line in the result, so that a phase is only its rule.
type reporter struct {
	tracer trace.Tracer
	result *events.Result
	// session, now and scale are unset until the transcript has been read.
	session *analysis.Session
	now     *transcript.View
	scale   draft.Scale
	// edits are those that earlier spans have reported.
	edits editCounts
}

// runningPhase is a phase that has begun.
type runningPhase struct {
	reporter         *reporter
	name             string
	span             trace.Span
	started, stopped time.Time
}

func (r *reporter) begin(ctx context.Context, name string) *runningPhase {
	p := &runningPhase{reporter: r, name: name, started: time.Now()}
	_, p.span = r.tracer.Start(ctx, name, trace.WithTimestamp(p.started))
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
	r := p.reporter
	if r.session != nil && r.session.Options.Explain {
		r.result.Blocks = explain(r.session, r.now, r.result.Blocks, p.name)
	}
	before := r.result.TokensBefore
	if n := len(r.result.Phases); n > 0 {
		before = r.result.Phases[n-1].TokensAfter
	}
	after := r.scale.Corrected(size)
	elapsed := float64(p.stopped.Sub(p.started)) / float64(time.Millisecond)
	r.result.Phases = append(r.result.Phases, events.Phase{Name: p.name, TokensAfter: after, MS: elapsed})

	if p.span.IsRecording() {
		edits := r.edits
		if before != after {
			edits = countEdits(r.session, r.now)
		}
		p.span.SetAttributes(
			tracing.Phase.String(p.name),
			tracing.TokensBefore.Int(before),
			tracing.TokensAfter.Int(after),
			tracing.BlocksReplaced.Int(max(0, edits.replaced-r.edits.replaced)),
			tracing.BlocksRemoved.Int(edits.removed-r.edits.removed),
			tracing.SkillsPruned.Int(edits.skillsPruned-r.edits.skillsPruned),
		)
		r.edits = edits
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
