package pipeline_test

import (
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestASecretInAModelsSummaryIsMasked(t *testing.T) {
	const secret = "q7Lm2Xw9Rt4Vb8Nc3Zk6Hd1Jf5Gs0Py7Ua2E"
	inEachFormat(t, func(s *scene) {
		for _, c := range []struct{ written, want string }{
			{"Set DB_PASSWORD=" + secret + " for the tests.", "Set DB_PASSWORD=[REDACTED] for the tests."},
			{"Sent Authorization: Bearer " + secret, "Sent Authorization: Bearer [REDACTED]"},
			{"Used postgres://shop:" + secret + "@db/orders", "Used postgres://shop:[REDACTED]@db/orders"},
			{"Pushed with ghp_" + secret + " today.", "Pushed with [REDACTED] today."},
		} {
			s.withLLM(func(Asked) Answer { return Answer{Text: Summary + "\n" + c.written} })
			out := s.summarize(4000, opening(), Work("a", 40, 300))
			Has(s, out.handoff(), c.want)
			Lacks(s, JSON(out.Result)+string(out.Transcript), secret)
		}
	})
}

func TestASecretInAnOldStubIsMaskedWhenItsCallMovesToTheLog(t *testing.T) {
	const secret = "q7Lm2Xw9Rt4Vb8Nc3Zk6Hd1Jf5Gs0Py7Ua2E"
	stub := "[pruned: terminal ./rotate.sh → exit 0: DB_PASSWORD=" + secret + " | 900 chars]"
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		out := s.summarize(4000, opening(), Tool("terminal", stub, "command", "./rotate.sh"), Work("a", 40, 300))
		Has(s, out.handoff(), "./rotate.sh → exit 0: DB_PASSWORD=[REDACTED]")
		Lacks(s, string(out.Transcript), secret)
	})
}
