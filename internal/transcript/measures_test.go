package transcript_test

import (
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestRememberedMeasuresEqualFreshOnes(t *testing.T) {
	for _, format := range Formats() {
		parse := func(last string) *transcript.Transcript {
			read := Do(Calling("read_file", Prose("file", 300), "path", "a.go"))
			parsed, err := transcript.Parse(Render(format, User("Go."), read, User(last)), transcript.Format(format))
			Must(t, err)
			return parsed
		}
		earlier := parse("Stop.").MeasureChanged(transcript.Measures{}, func(int) bool { return false })
		remembered, fresh := parse(Prose("more", 50)), parse(Prose("more", 50))
		remembered.MeasureChanged(earlier, func(row int) bool { return row < len(remembered.Rows)-1 })
		fresh.Measure()

		Equal(t, "the tokens", remembered.Tokens(), fresh.Tokens())
		for i, b := range remembered.Blocks {
			Equal(t, "a block's hash", b.Hash, fresh.Blocks[i].Hash)
			Equal(t, "its characters", b.Chars, fresh.Blocks[i].Chars)
		}
	}
}
