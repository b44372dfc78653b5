package transcript_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// trimmedTo gives each block that has one of the texts the shorter one that goes with it.
func trimmedTo(t *testing.T, parsed *transcript.Transcript, rests map[string]string) *transcript.Transcript {
	t.Helper()
	rest := map[*transcript.Block]rawjson.Value{}
	for text, shorter := range rests {
		rest[blockOf(t, parsed, text)] = rawjson.Quote(shorter)
	}
	return parsed.Trim(rest)
}

func TestTrimmedTextCountsAsTheBlocksOriginal(t *testing.T) {
	t.Parallel()
	for _, format := range Formats() {
		parsed := parse(t, everyKind(format))
		before := stateOf(parsed)
		trimmed := trimmedTo(t, parsed, map[string]string{"Fix the totals.": "Größe"})
		b, edits := blockOf(t, trimmed, "Größe"), trimmed.Edit()

		Equal(t, format+", characters", b.Chars, 5)
		Equal(t, format+", tokens", trimmed.Tokens(), parse(t, written(edits)).Tokens())
		Equal(t, format+", it is intact", edits.Intact(b), true)
		Equal(t, format+", but the prompt has changed there", edits.FirstEdit(), b.Index)
		Equal(t, format+", output", written(edits), strings.Replace(everyKind(format), "Fix the totals.", "Größe", 1))
		Equal(t, format+", the original", stateOf(parsed), before)
	}
}

func TestATrimmedCopyLinksOnlyToItself(t *testing.T) {
	t.Parallel()
	for _, format := range Formats() {
		parsed := parse(t, everyKind(format))
		trimmed := trimmedTo(t, parsed, map[string]string{"Thanks.": "Ta."})
		for i, b := range trimmed.Blocks {
			Equal(t, format+", a copy", b != parsed.Blocks[i] && b.Row != parsed.Blocks[i].Row, true)
			Equal(t, format+", in its row", slices.Contains(b.Row.Blocks, b), true)
			Equal(t, format+", its row is listed", b.Row.Index < 0 || trimmed.Rows[b.Row.Index] == b.Row, true)
			Equal(t, format+", its pair", b.Pair == nil || b.Pair == trimmed.Blocks[b.Pair.Index], true)
		}
		Equal(t, format+", nothing to trim needs no copy", parsed.Trim(nil), parsed)
	}
}

func TestTextThatIsTrimmedToNothingLeaves(t *testing.T) {
	t.Parallel()
	const ours, words = `{"type":"text","text":"OURS"}`, `{"type":"text","text":"words"}`
	ask, reply := user("go"), assistant("ok")
	for rule, c := range map[string]struct {
		body, want string
		rounds     int
	}{
		"a last row is then no round": {list(ask, reply, user("OURS")), list(ask, reply), 2},
		"unless it has other text": {
			list(ask, reply, parts("user", words, ours)), list(ask, reply, parts("user", words)), 3,
		},
		"an earlier row keeps its round": {list(user("OURS"), ask, reply), list(ask, reply), 3},
		"and so does the only row":       {list(user("OURS")), list(), 1},
	} {
		trimmed := trimmedTo(t, parse(t, c.body), map[string]string{"OURS": ""})
		Equal(t, rule, written(trimmed.Edit()), c.want)
		Equal(t, rule+", rounds", len(trimmed.Rounds), c.rounds)
	}
}

func TestTrimmingKeepsWhatABlockCostsBesideItsText(t *testing.T) {
	t.Parallel()
	signed := turn("model", `{"text":"A summary. The answer.","thoughtSignature":"`+strings.Repeat("QUJD", 3000)+`"}`)
	ask := turn("user", `{"text":"go"}`)
	for rule, body := range map[string]string{
		"a signature in the open turn": contents(ask, signed),
		"a signature that is not read": contents(ask, signed, ask),
	} {
		edits := trimmedTo(t, parse(t, body), map[string]string{"A summary. The answer.": "The answer."}).Edit()
		Equal(t, rule, edits.Size(), parse(t, written(edits)).Tokens())
	}
}
