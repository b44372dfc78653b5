package pipeline

import (
	"cmp"
	"context"
	"fmt"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/verify"
	"github.com/compactd/compactd/internal/transcript"
)

// finish runs the phases handoff, encode and validate, and gives the result its status.
func (c *Compaction) finish(ctx context.Context) *events.Result {
	handoff := c.begin(ctx, "handoff")
	c.draft.Finish(c.budget.target)
	handoff.end(c.draft.Size())

	encode := c.begin(ctx, "encode")
	encoded := c.draft.Encode()
	encode.end(c.draft.Size())

	validate := c.begin(ctx, "validate")
	output, err := c.readBack(ctx, encoded)
	if err != nil {
		if ctx.Err() == nil {
			validate.fail(events.PromiseBroken)
		}
		validate.end(c.draft.Size())
		return c.result.Explain(events.Failed, events.Fail(events.PromiseBroken,
			"the output was withheld because %v; keep the original transcript, and report this as a bug", err))
	}
	validate.end(output.Tokens)

	r := c.result
	c.setOutput(encoded, output)
	whyOver := cmp.Or(c.whyNoSummary, c.budget.irreducible())
	switch {
	case r.TokensAfter >= r.TokensBefore:
		return c.returnInput(events.OverThreshold).Explain(events.OverThreshold, whyOver)
	case r.TokensAfter > c.request.Threshold:
		return r.Explain(events.OverThreshold, whyOver)
	case !c.draft.Summarized():
		r.Status = events.Pruned
	case c.whyNoSummary != nil:
		r.Status = events.Digested
	default:
		r.Status = events.Summarized
	}
	return r
}

// readBack reads the output afresh, as the next compaction would, and checks it against the input.
func (c *Compaction) readBack(ctx context.Context, encoded []byte) (*analysis.Session, error) {
	t, err := transcript.ParseOutput(encoded, c.session.Transcript.Format)
	if err != nil {
		return nil, fmt.Errorf("it is unreadable: %w", err)
	}
	t.Measure()
	output := c.session.ReadOutput(ctx, t, c.request)
	if err := output.Err(); err != nil {
		return nil, err
	}
	return output, verify.Check(c.session, output, c.draft.Now,
		verify.Allowed{Summary: c.draft.Summarized(), Omitted: c.draft.Quotes().Omitted})
}

func (c *Compaction) setOutput(encoded []byte, output *analysis.Session) {
	r := c.result
	r.Transcript = encoded
	r.TokensAfter = c.scale.Corrected(output.Tokens)
	r.TargetMet = r.TokensAfter <= c.request.EffectiveTarget()
	r.Skills = analysis.SkillStates(c.session, output)
}

// returnInput answers with the input, byte for byte.
func (c *Compaction) returnInput(status string) *events.Result {
	c.setOutput(c.request.Transcript, c.session)
	c.result.Status = status
	for i := range c.result.Blocks {
		block := &c.result.Blocks[i]
		block.TokensAfter = block.TokensBefore
		block.Phase = ""
	}
	return c.result
}
