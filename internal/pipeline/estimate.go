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
	j.result.EstimateCorrected = j.corrects()
	j.result.Covers = events.Covers{Messages: len(t.Rows), Fingerprint: t.Fingerprint(len(t.Rows))}
	j.inputFlaws = t.Flaws()
	j.survey = surveyOf(t, j.request)
	j.linkRepeats()
	j.protectSkills()
	decode.end(size)
	estimate.end(size)
	return nil
}
