// Package pipeline compacts one transcript. Each phase has a file. Nothing
// here does I/O, except through the summarizer.
package pipeline

import (
	"context"
	"errors"
	"log/slog"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/scratch"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/transcript"
)

// ErrNeedsSummary is what a pipeline that hands over returns in place of calling a summarizer.
var ErrNeedsSummary = errors.New("the pre-pass is not enough")

// Config is what a compaction may use. The zero value runs without a summarizer.
type Config struct {
	Summarizer summary.Summarizer
	// HandOver stops a job that needs a summary with [ErrNeedsSummary].
	HandOver bool
	Tracer   trace.Tracer
	Log      *slog.Logger
}

// Compact runs a valid request. Whatever is wrong with the transcript or the
// summarizer is told in the result; the only errors are [ErrNeedsSummary] and that of ctx.
func Compact(ctx context.Context, request *events.Request, config Config) (*events.Result, error) {
	if config.Tracer == nil {
		config.Tracer = noop.NewTracerProvider().Tracer("")
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	j := &job{Config: config, request: request, result: events.NewResult()}
	j.result.Attempt = max(1, request.Attempt)

	if err := j.open(ctx); err != nil {
		return j.result.Explain(events.Failed, events.AsFailure(err, events.InvalidTranscript)), nil
	}
	defer j.release()
	if j.result.TokensBefore <= request.Threshold {
		return j.keepInput(events.Unchanged), nil
	}
	defer scratch.Lend(&j.scratch)()
	j.prePass(ctx)
	if err := j.lastResorts(ctx); err != nil {
		return nil, err
	}
	return j.finish(ctx), nil
}

// job is one compaction in progress. Its sizes are uncorrected estimates; see [scale].
type job struct {
	Config
	*survey
	budget
	thinking
	draft
	request *events.Request
	result  *events.Result
	// inputFlaws are counted before any edit, for validate.
	inputFlaws map[string]int
	index      *nameIndex
	// archiveID is where the input will be archived, if it will.
	archiveID string
	// obstacle is why a transcript that does not fit was not summarized.
	obstacle *events.Failure
}

// release passes the job's largest allocations on to the next job.
func (j *job) release() {
	j.t.Release()
	if j.index != nil {
		j.index.release()
	}
}

// prePass runs the rungs in order, and stops at the first that reaches the target.
func (j *job) prePass(ctx context.Context) {
	if j.request.Options.Archive {
		j.archiveID = archive.ID(j.request.Transcript)
	}
	j.planBudget()
	j.planThinking()
	for _, rung := range []struct {
		name string
		run  func()
	}{
		{"prune_skills", j.pruneSkills},
		{"dedupe", j.dedupe},
		{"prune_reasoning", j.pruneReasoning},
		{"prune_outputs", j.pruneOutputs},
		{"fold_calls", j.foldCalls},
	} {
		j.phase(ctx, rung.name, rung.run)
		if j.reachedTarget() {
			return
		}
	}
}

// lastResorts deals with a transcript that the pre-pass left above the threshold.
func (j *job) lastResorts(ctx context.Context) error {
	if j.excess > 0 && j.fits(j.threshold+j.excess) {
		j.phase(ctx, "relieve_tail", j.relieveTail)
	}
	if j.fits(j.threshold) {
		j.logDecision(ctx, "no LLM: the transcript fits")
		return nil
	}

	plan, obstacle := j.planSummary()
	j.obstacle, j.result.LLMNeeded = obstacle, obstacle == nil
	switch {
	case obstacle != nil:
		j.logDecision(ctx, "no LLM: a summary would not make it fit")
	case j.HandOver:
		j.logDecision(ctx, "hand over to the summarize stage")
		return ErrNeedsSummary
	default:
		if err := j.summarizeIfPossible(ctx, plan); err != nil {
			return err
		}
		if !j.summarized && j.request.Options.Fallback == events.FallbackDigest {
			j.phase(ctx, "digest", func() { j.digest(plan) })
		}
	}
	if !j.fits(j.threshold) {
		j.phase(ctx, "relieve_tail", j.relieveTail)
	}
	return nil
}

// finish writes the output, checks it, and gives it its true status.
func (j *job) finish(ctx context.Context) *events.Result {
	var layout transcript.Layout
	var output []byte
	j.phase(ctx, "handoff", func() {
		j.lists, j.reserved, j.notesMeasured = j.writeLists(), 0, false
		j.size() // the last notes may unbind more thinking
		layout = j.handoff()
	})
	j.phase(ctx, "encode", func() { output = j.t.Encode(layout) })

	validate := j.begin(ctx, "validate")
	after, skills, broken := j.validate(output)
	if broken != nil {
		validate.fail(events.PromiseBroken)
		validate.end(j.size())
		return j.result.Explain(events.Failed, events.Fail(events.PromiseBroken,
			"the output was withheld because %v; keep the original transcript, and report this as a bug", broken))
	}
	validate.end(after)

	r := j.result
	r.TokensAfter, r.Transcript, r.Skills = j.corrected(after), output, skills
	r.TargetMet = r.TokensAfter <= j.request.EffectiveTarget()
	switch {
	case r.TokensAfter >= r.TokensBefore:
		return j.keepInput(events.OverThreshold).Explain(events.OverThreshold, j.whyOver())
	case r.TokensAfter > j.request.Threshold:
		return r.Explain(events.OverThreshold, j.whyOver())
	case j.digested:
		r.Status = events.Digested
	case j.summarized:
		r.Status = events.Summarized
	default:
		r.Status = events.Pruned
	}
	return r
}

func (j *job) keepInput(status string) *events.Result {
	r := j.result
	for i := range r.Blocks {
		r.Blocks[i].TokensAfter, r.Blocks[i].Phase = r.Blocks[i].TokensBefore, ""
	}
	r.Status, r.TokensAfter, r.Transcript, r.Skills = status, r.TokensBefore, j.request.Transcript, j.skillStates(j.survey)
	r.TargetMet = r.TokensAfter <= j.request.EffectiveTarget()
	return r
}

func (j *job) whyOver() *events.Failure {
	if j.obstacle != nil {
		return j.obstacle
	}
	return j.irreducible()
}

// logDecision is the pre-pass's one line in the log.
func (j *job) logDecision(ctx context.Context, decision string) {
	if !j.Log.Enabled(ctx, slog.LevelInfo) {
		return
	}
	pruned, protected := []string{}, []string{}
	for _, s := range j.skills {
		switch {
		case s.protection != "":
			protected = append(protected, s.Name+" ("+s.protection+")")
		case s.wasAvailable:
			pruned = append(pruned, s.Name)
		}
	}
	j.Log.InfoContext(ctx, "pre-pass done", "skills_pruned", pruned, "skills_protected", protected,
		"tokens_before", j.result.TokensBefore, "tokens_after", j.corrected(j.size()), "decision", decision)
}
