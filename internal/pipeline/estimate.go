package pipeline

import (
	"context"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

// open runs the phases decode and estimate.
func (j *job) open(ctx context.Context) error {
	decode := j.begin(ctx, "decode")
	t, err := transcript.Parse(j.request.Transcript, transcript.Format(j.request.Format))
	decode.stop()
	if err != nil {
		decode.fail(events.InvalidTranscript)
		decode.end(0)
		return err
	}

	estimate := j.begin(ctx, "estimate")
	t.Measure()
	size := t.Tokens()
	j.scale = scaleFor(j.request, t)
	j.result.Format, j.result.TokensBefore = string(t.Format), j.corrected(size)
	j.inputFlaws = t.Flaws()
	j.survey = surveyOf(t, j.request)
	decode.end(size)
	estimate.end(size)
	return nil
}

// scale turns the estimate into the tokens that the agent's provider would count.
type scale struct{ overhead int }

func scaleFor(request *events.Request, _ *transcript.Transcript) scale {
	return scale{overhead: request.OverheadTokens}
}

func (s scale) corrected(estimate int) int { return estimate + s.overhead }

// allowed is the largest estimate that stays within a limit once corrected.
func (s scale) allowed(limit int) int { return limit - s.overhead }
