package notes

import "strings"

// StubPrefix starts every stub.
const StubPrefix = "[pruned: "

const (
	// Arrow stands between a call and its outcome.
	Arrow    = " → "
	stubSize = " | "
	// maxStubBytes is above any stub that this package writes.
	maxStubBytes = 1500
)

// ToolsImage is what a stub calls an image that a tool returned in a row of its own.
const ToolsImage = "a tool's image"

// Stub stands in for a tool's result.
type Stub struct {
	// Call says which tool ran on what, and Outcome how it ended.
	Call, Outcome string
	Chars, Images int
	// Note says where else the content is, if anywhere.
	Note string
}

func (s Stub) String() string {
	size := Count(s.Chars) + " chars"
	if s.Images > 0 {
		size += ", " + Count(s.Images) + " attached"
	}
	if s.Note != "" {
		size += ", " + s.Note
	}
	call := strings.ReplaceAll(s.Call, Arrow, " -> ") // ReadStub splits at the first arrow
	return StubPrefix + call + Arrow + s.Outcome + stubSize + size + "]"
}

// ReadStub returns the outcome that a stub records.
func ReadStub(text string) (outcome string, ok bool) {
	if len(text) > maxStubBytes || !strings.HasPrefix(text, StubPrefix) || !strings.HasSuffix(text, "]") {
		return "", false
	}
	_, rest, _ := strings.Cut(text, Arrow)
	end := strings.LastIndex(rest, stubSize)
	return rest[:max(0, end)], end >= 0
}

// CutPhrase is in every line that [Cut] writes.
const CutPhrase = " chars cut from the middle of this result"

// Cut is the line that stands where the middle of a long result was.
func Cut(chars int, note string) string {
	if note != "" {
		note = "; " + note
	}
	return "\n[… " + Count(chars) + CutPhrase + note + " …]\n"
}
