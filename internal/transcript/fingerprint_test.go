package transcript_test

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// The values in the file were computed by the released commit b809bfe. Stored results and restore points hold such.
func TestReleasedFingerprintsStayValid(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/fingerprints.json")
	Must(t, err)
	var cases []struct {
		Name, Whole, Turns string
		Input              json.RawMessage
	}
	Must(t, json.Unmarshal(data, &cases))
	for _, c := range cases {
		parsed, err := transcript.ParseStored(c.Input, "")
		Must(t, err)
		parsed.Measure()
		Equal(t, c.Name, parsed.Fingerprint(len(parsed.Rows)), c.Whole)
		Equal(t, c.Name+", turns", parsed.TurnsFingerprint(len(parsed.Rows)), c.Turns)
	}
}
