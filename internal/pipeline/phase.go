package pipeline

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/tracing"
)

// phase runs a rule with its span and its line in the result.
func (j *job) phase(ctx context.Context, name string, rule func()) {
	p := j.begin(ctx, name)
	rule()
	p.end(j.size())
}

// running is a phase that has begun.
type running struct {
	job              *job
	name             string
	span             trace.Span
	started, stopped time.Time
	before           tally
}

// tally counts the edits so far.
type tally struct{ replaced, removed, skills int }

func (j *job) begin(ctx context.Context, name string) *running {
	p := &running{job: j, name: name, started: time.Now()}
	_, p.span = j.Tracer.Start(ctx, name, trace.WithTimestamp(p.started))
	p.before = p.count()
	return p
}

// stop stops the clock of a phase whose token count is known only later.
func (p *running) stop() { p.stopped = time.Now() }

func (p *running) fail(code events.Code) { tracing.MarkError(p.span, code) }

func (p *running) end(size int) {
	if p.stopped.IsZero() {
		p.stop()
	}
	p.job.explain(p.name)
	result := p.job.result
	before, after := result.TokensBefore, p.job.corrected(size)
	if n := len(result.Phases); n > 0 {
		before = result.Phases[n-1].TokensAfter
	}
	result.Phases = append(result.Phases, events.Phase{
		Name: p.name, TokensAfter: after, MS: float64(p.stopped.Sub(p.started)) / float64(time.Millisecond),
	})
	if p.span.IsRecording() {
		var edits tally
		if before != after || p.before != edits {
			edits = p.count()
		}
		p.span.SetAttributes(
			tracing.Phase.String(p.name), tracing.TokensBefore.Int(before), tracing.TokensAfter.Int(after),
			tracing.BlocksReplaced.Int(max(0, edits.replaced-p.before.replaced)),
			tracing.BlocksRemoved.Int(edits.removed-p.before.removed),
			tracing.SkillsPruned.Int(edits.skills-p.before.skills),
		)
	}
	p.span.End(trace.WithTimestamp(p.stopped))
}

func (p *running) count() (edits tally) {
	if !p.span.IsRecording() || p.job.survey == nil {
		return edits
	}
	for _, b := range p.job.t.Blocks {
		if b.Removed() {
			edits.removed++
		} else if !b.Intact() {
			edits.replaced++
		}
	}
	for _, s := range p.job.skills {
		if s.wasAvailable && !s.available() {
			edits.skills++
		}
	}
	return edits
}
