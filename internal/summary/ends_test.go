package summary_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/summary"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
)

func TestATextThatFitsItsLimitIsShownWhole(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "One line.", Prose("a", 70)} {
		Equal(t, "the text", summary.Ends(text, 90), text)
	}
}

func TestALongTextKeepsTwiceAsMuchOfItsStartAsOfItsEnd(t *testing.T) {
	t.Parallel()
	for kind, text := range map[string]string{
		"prose":         Prose("a", 2000),
		"one long word": strings.Repeat("0a1b", 2000),
		"Japanese":      strings.Repeat("日本語", 2000),
	} {
		start, end, isMarked := strings.Cut(summary.Ends(text, 300), "\n[…]\n")
		Equal(t, kind+", marked", isMarked, true)
		Equal(t, kind+", its own ends", strings.HasPrefix(text, start) && strings.HasSuffix(text, end), true)
		Equal(t, kind+", whole characters", strings.ToValidUTF8(start+" "+end, ""), start+" "+end)
		first, last := tokens.Estimate(start), tokens.Estimate(end)
		if first < 180 || first > 200 || last < 90 || last > 100 {
			t.Errorf("%s: %d and %d tokens, want just under 200 and 100", kind, first, last)
		}
	}
}
