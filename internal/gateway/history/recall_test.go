package history_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/gateway/history"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func searchFor(query string) Call {
	return Calling("bash", "compactd_recall: "+query, "command", "echo compactd_recall: "+query)
}

func readWith(t *testing.T, memory *history.Memory, format string, body []byte) *history.Request {
	t.Helper()
	r, err := history.Read(body, history.Origin{Format: transcript.Format(format), Memory: memory})
	Must(t, err)
	return r
}

func lastResult(prompt history.Prompt) string {
	results := Read(prompt.Body).Of("result")
	return results[len(results)-1].Text
}

func TestAnAnswerPutsWhatThePrefixLacksFirstAndHoldsNothingLater(t *testing.T) {
	for _, format := range Formats() {
		older := Script(User("Go."), Tool("bash", "lag was removed", "command", "a"), Say("lag was kept"), User("On."))
		covers := len(Rows(format, "c", older))
		r := readWith(
			t,
			history.NewMemory(),
			format,
			Render(format, older, Tool("bash", "lag is newer", "command", "b"),
				Do(searchFor("lag")), Say("lag came later"), User("On.")),
		)
		order := func(prefix history.Prefix) (words []string) {
			for line := range strings.Lines(lastResult(r.Join(prefix))) {
				if strings.HasPrefix(line, "> ") {
					words = append(words, strings.Fields(line)[3])
				}
			}
			return words
		}
		Equal(t, "with no cut", JSON(order(history.Prefix{})), `["newer","kept","removed"]`)
		cut := prefixOf(t, r, Render(format, User("Go."), Say("lag was kept"), User("On.")), covers)
		Equal(t, "after a cut", JSON(order(cut)), `["removed","newer","kept"]`)
	}
}

func TestARememberedAnswerServesOnlyTheHistoryThatItCameFrom(t *testing.T) {
	memory := history.NewMemory()
	for _, text := range []string{"lag of mine", "lag of theirs"} {
		r := readWith(t, memory, "chat", Render("chat", User(text), Do(searchFor("lag"))))
		Has(t, lastResult(r.Join(history.Prefix{})), text)
	}
}

func TestEachOfParallelSearchesIsAnsweredAndCountedOnce(t *testing.T) {
	for _, format := range Formats() {
		body := Render(format, User("An aardvark."), Say("A badger."), User("Go."),
			Do(searchFor("aardvark"), searchFor("badger")))
		prompt := readWith(t, history.NewMemory(), format, body).Join(history.Prefix{})
		Has(t, Read(prompt.Body).Text("result"), "> An aardvark.", "> A badger.")
		Equal(t, "searches", len(prompt.Answers), 2)
		Equal(t, "tokens", prompt.Tokens, read(t, format, prompt.Body).Tokens())
		later := readWith(t, history.NewMemory(), format, Continue(format, body, "n", Say("Yes."), User("On.")))
		Equal(t, "searches in a later request", len(later.Join(history.Prefix{}).Answers), 0)
	}
}

func TestTheQuestionFollowsTheLongestCachedPromptThatFits(t *testing.T) {
	for _, format := range Formats() {
		before := Render(format, User("Go."), Work("a", 2, 400))
		whole := Continue(format, before, "n", Work("b", 1, 400))
		r := read(t, format, whole)
		for name, c := range map[string]struct {
			limit, messages int
			want            []byte
		}{
			"the request":                        {r.Tokens(), 1, whole},
			"the one before it":                  {r.Tokens() - 1, 1, before},
			"one that lacks turns to be covered": {r.Tokens() - 1, r.Turns(), nil},
			"none":                               {500, 1, nil},
		} {
			needed := &client.SummaryNeeded{Messages: c.messages, Question: "Sum up."}
			body := r.Asking(history.Prefix{}, needed, history.Size{Tokens: c.limit, Bytes: 1 << 20})
			Equal(t, name, body != nil, c.want != nil)
			if body != nil {
				Equal(t, name, Read(body).Text(), Read(c.want).Text()+"\nSum up.")
			}
		}
	}
}

func TestTheQuestionLeavesTheCacheMarkWhereTheCachedPromptEnded(t *testing.T) {
	const mark = `,"cache_control":{"type":"ephemeral"}`
	text := func(role, text, mark string) string {
		return `{"role":"` + role + `","content":[{"type":"text","text":"` + text + `"` + mark + `}]}`
	}
	r := read(t, "anthropic", []byte(`{"messages":[`+strings.Join([]string{
		text("user", "one", ""), text("assistant", "two", ""), text("user", "three", ""),
		text("assistant", "four", ""), text("user", "five", mark),
	}, ",")+`]}`))
	for limit, last := range map[int]string{r.Tokens(): "five", r.Tokens() - 1: "three"} {
		body := r.Asking(history.Prefix{}, &client.SummaryNeeded{Question: "Sum up."},
			history.Size{Tokens: limit, Bytes: 1 << 20})
		Has(t, string(body), `"`+last+`"`+mark+`},{"type":"text","text":"Sum up."}`)
	}
}

func TestOnlyTheLastMessageCanAskForTheAgentsOwnCompaction(t *testing.T) {
	const asks = "You are performing a CONTEXT CHECKPOINT COMPACTION."
	for _, format := range Formats() {
		for name, c := range map[string]struct {
			steps []Step
			want  bool
		}{
			"a message":         {Script(Say("Done."), User(asks)), true},
			"after a result":    {Script(Work("a", 1, 9), User(asks)), true},
			"an earlier one":    {Script(Say("Done."), User(asks), Say("No."), User("On.")), false},
			"a file's contents": {Script(Tool("read_file", asks, "path", "f")), false},
		} {
			Equal(t, name, read(t, format, Render(format, User("Go."), c.steps)).AsksForCompaction(), c.want)
		}
	}
}
