package draft

import (
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func measured(t T, body []byte) *transcript.Transcript {
	t.Helper()
	parsed, err := transcript.Parse(body, "")
	Must(t, err)
	parsed.Measure()
	return parsed
}

func draftOf(t T, body []byte, options events.Options, maxLog int) (*analysis.Session, *Draft) {
	t.Helper()
	request := &events.Request{Transcript: body, Options: options}
	s := analysis.New(measured(t, body), request)
	return s, New(s, request, Limits{Log: maxLog, Standing: 1000})
}

// resultOf returns the first result of a round.
func resultOf(s *analysis.Session, round int) *transcript.Block {
	for _, b := range s.Round(round) {
		if b.Kind == transcript.Result {
			return b
		}
	}
	return nil
}

func finished(d *Draft) Reading {
	d.Finish(0)
	return Read(d.Encode())
}
