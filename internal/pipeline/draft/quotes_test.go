package draft

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
)

// limited starts a draft of a script under the limits.
func limited(t T, limits Limits, parts ...any) (*analysis.Session, *Draft) {
	t.Helper()
	request := &events.Request{Transcript: Render("chat", parts...), Threshold: 100_000}
	s := analysis.New(measured(t, request.Transcript), request)
	return s, New(s, request, limits)
}

func foldAllButLast(s *analysis.Session, d *Draft) {
	for round := range s.LastRound() {
		d.Fold(round)
	}
}

// named is a text of about so many tokens that starts with its name.
func named(name string, words int) string { return name + " " + Prose(name, words) }

// lastRequest is too long to pass for an assent, which would make the reply before it standing.
func lastRequest() Step { return User(named("LAST", 60)) }

// handoffIn finishes a draft, and reads its handoff as the next compaction would.
func handoffIn(d *Draft, target int) notes.Handoff {
	d.Finish(target)
	handoff, _, _ := notes.FindHandoff(Read(d.Encode()).Text("user"))
	return handoff
}

// quotedNames lists the first word of each quote, with dots after one that was shortened.
func quotedNames(quotes notes.Quotes) string {
	var names []string
	for _, quote := range quotes.Items {
		name := strings.Fields(strings.TrimPrefix(quote.Text, "<system-reminder>"))[0]
		if strings.HasSuffix(quote.Text, "[…]") {
			name += "…"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func ruleOf(name string, words int) Step {
	return User("<system-reminder>" + named(name, words) + "</system-reminder>")
}

func TestAPassageIsQuotedOnceItsBlockHasLeftAndNotBefore(t *testing.T) {
	t.Parallel()
	script := Script(
		User("FIRST"),
		Tool("fetch", Prose("page", 200)+"\n"+ruleOf("RULE", 5).Text),
		Say("REPORT"),
		User("SECOND"),
		Say("REPLY"),
		lastRequest(),
	)
	for rule, c := range map[string]struct {
		edit func(*analysis.Session, *Draft)
		want string
	}{
		"no edit":                    {func(*analysis.Session, *Draft) {}, ""},
		"a stub keeps it in place":   {func(s *analysis.Session, d *Draft) { d.Stub(resultOf(s, 1), "") }, ""},
		"so does a clip":             {func(s *analysis.Session, d *Draft) { d.Clip(resultOf(s, 1), 120) }, ""},
		"a fold moves it":            {func(_ *analysis.Session, d *Draft) { d.Fold(1) }, "RULE"},
		"a second fold adds nothing": {func(_ *analysis.Session, d *Draft) { d.Fold(3); d.Fold(3) }, "SECOND"},
		"the order is the session's": {func(_ *analysis.Session, d *Draft) { d.Fold(4); d.Fold(0) }, "FIRST REPLY"},
		"the latest request stays":   {func(_ *analysis.Session, d *Draft) { d.Fold(5) }, ""},
		"instructions come first":    {foldAllButLast, "RULE FIRST REPORT SECOND REPLY"},
		"only the user's text leaves": {
			func(_ *analysis.Session, d *Draft) { d.FoldUserText(2); d.FoldUserText(3) }, "SECOND",
		},
	} {
		s, d := limited(t, Limits{Log: 500, Reports: 500, Standing: 500}, script)
		c.edit(s, d)
		Equal(t, rule, quotedNames(handoffIn(d, 0).Quotes), c.want)
		for _, name := range []string{"FIRST", "RULE", "REPORT", "SECOND", "REPLY", "LAST"} {
			Equal(t, rule+", copies of "+name, strings.Count(string(d.Encode()), name), 1)
		}
	}
}

func TestASummaryLeavesTheNewestMessagesThatFitQuoted(t *testing.T) {
	t.Parallel()
	script := Script(User("FIRST"))
	for _, message := range []string{named("SMALL", 20), named("LARGE", 300), named("NEWEST", 100)} {
		script = append(script, Say("REPLY"), User(message))
	}
	script = append(script, Say("REPLY"), lastRequest())
	for rule, c := range map[string]struct {
		limit, least int
		want         string
		omitted      int
	}{
		"all, if the limit allows":           {5000, 0, "FIRST SMALL LARGE NEWEST", 0},
		"the first request needs no room":    {0, 0, "FIRST", 3},
		"the newest first":                   {0, 135, "FIRST NEWEST", 2},
		"a large one does not stop an older": {0, 200, "FIRST SMALL NEWEST", 1},
	} {
		s, d := limited(t, Limits{Standing: 500}, script)
		d.Summarize(Cut{Before: s.LastRound()}, "SUMMARY", c.limit, c.least)
		for _, passage := range s.Passages[:len(s.Passages)-1] {
			name := strings.Fields(passage.Text)[0]
			Equal(t, rule+", omitted "+name, d.Quotes().Omitted(passage), !strings.Contains(c.want, name))
		}
		quotes := handoffIn(d, 0).Quotes
		Equal(t, rule, quotedNames(quotes), c.want)
		Equal(t, rule+", the count of the rest", quotes.Omitted, c.omitted)
	}
}

func TestStandingWordsCrossASummaryAsFarAsTheirLimitAllows(t *testing.T) {
	t.Parallel()
	script := Script(
		User(named("FIRST", 100)),
		ruleOf("RULE", 100),
		Tool("clarify", named("ANSWER", 20)),
		Tool("ExitPlanMode", "Approved.", "plan", named("PLAN", 100)),
		lastRequest(),
	)
	for rule, c := range map[string]struct {
		standing int
		want     string
	}{
		"an instruction crosses whatever the limit": {0, "RULE"},
		"a plan comes before the user's words":      {265, "RULE PLAN"},
		"a long request does not stop a short word": {330, "RULE ANSWER PLAN"},
		"with room, all cross":                      {500, "RULE FIRST ANSWER PLAN"},
	} {
		s, d := limited(t, Limits{Standing: c.standing}, script)
		d.Summarize(Cut{Before: s.LastRound()}, "SUMMARY", 0, 0)
		Equal(t, rule, quotedNames(handoffIn(d, 0).Quotes), c.want)
	}
}

func TestASummaryStandsForRepliesButNotForAProposalThatTheUserAccepted(t *testing.T) {
	t.Parallel()
	s, d := limited(t, Limits{Reports: 500, Standing: 500},
		User("FIRST"), Work("a", 1, 5), Say("REPORT"), User(named("SECOND", 60)), Say("OFFER Shall I?"), User("Yes."))
	d.Summarize(Cut{Before: s.LastRound()}, "SUMMARY", 5000, 0)
	Equal(t, "quotes", quotedNames(handoffIn(d, 0).Quotes), "FIRST SECOND OFFER")
}

func TestReportsAreShortenedToTheirRoomAndRepliesNever(t *testing.T) {
	t.Parallel()
	script := Script(
		User("FIRST"), Say(named("REPLY", 300)),
		User("SECOND"), Work("a", 1, 5), Say(named("OLD", 300)), Work("b", 1, 5), Say(named("NEW", 300)),
		lastRequest(),
	)
	for rule, c := range map[string]struct {
		room, givenUp int
		want          string
	}{
		"both fit":                        {1000, 0, "OLD NEW"},
		"the older keeps its opening":     {500, 0, "OLD… NEW"},
		"with no room, none is quoted":    {0, 0, ""},
		"unused room is not what is lost": {5000, 150, "OLD… NEW"},
		"all room can be given up":        {1000, 5000, ""},
	} {
		s, d := limited(t, Limits{Reports: c.room, Standing: 500}, script)
		foldAllButLast(s, d)
		d.Quotes().ShrinkReports(c.givenUp)
		Equal(t, rule, quotedNames(handoffIn(d, 0).Quotes), strings.TrimSpace("FIRST REPLY SECOND "+c.want))
	}
}

func TestWhatASummaryCouldSaveOfTheQuotes(t *testing.T) {
	t.Parallel()
	cost := func(source notes.Source, text string) int {
		return tokens.Estimate(notes.Quote{Source: source, Text: text}.String()) + 1
	}
	message, reply := cost(notes.Message, "SECOND"), cost(notes.Reply, "REPLY")
	const reportRoom = 50
	s, d := limited(t, Limits{Reports: reportRoom, Standing: 500},
		User("FIRST"), ruleOf("RULE", 5), Say("REPLY"), User("SECOND"), Work("a", 1, 5), Say(named("REPORT", 300)),
		lastRequest())
	Equal(t, "before any has left", d.Quotes().Optional(), 0)
	foldAllButLast(s, d)
	Equal(t, "all but the standing ones", d.Quotes().Optional(), message+reply+reportRoom)
	Equal(t, "a room that just holds the message", d.Quotes().OptionalWithin(message), message)
	Equal(t, "a smaller room", d.Quotes().OptionalWithin(message-1), 0)
	d.Summarize(Cut{Before: s.LastRound()}, "SUMMARY", 5000, 0)
	Equal(t, "after a summary", d.Quotes().Optional(), message)
}

func TestEarlierQuotesAreCarriedOnWithTheCountOfThoseLeftOut(t *testing.T) {
	t.Parallel()
	earlier := notes.Handoff{Quotes: notes.Quotes{Items: []notes.Quote{{Text: "FIRST"}, {Text: "OLD"}}, Omitted: 7}}
	script := Script(User(notes.Frame(earlier.Sections())+"\n\nNEW"), Say("Ok."), lastRequest())

	_, d := limited(t, Limits{Standing: 500}, script)
	quotes := handoffIn(d, 0).Quotes
	Equal(t, "with no edit", fmt.Sprint(quotedNames(quotes), " and ", quotes.Omitted), "FIRST OLD and 7")

	s, d := limited(t, Limits{Standing: 500}, script)
	d.Summarize(Cut{Before: s.LastRound()}, "SUMMARY", 0, 0)
	quotes = handoffIn(d, 0).Quotes
	Equal(t, "after a summary", fmt.Sprint(quotedNames(quotes), " and ", quotes.Omitted), "FIRST and 9")
}

func TestARollbackForgetsTheQuotesAndTheLogOfWhatCameBack(t *testing.T) {
	t.Parallel()
	script := Script(User("FIRST"), Work("a", 2, 5), Say("REPORT"), User("SECOND"), Work("b", 2, 5), lastRequest())
	limits := Limits{Log: 500, Reports: 500, Standing: 500}
	_, plain := limited(t, limits, script)
	plain.Fold(1)

	s, d := limited(t, limits, script)
	d.Fold(1)
	rollBack := d.Checkpoint()
	foldAllButLast(s, d)
	d.Summarize(Cut{Before: s.LastRound()}, "SUMMARY", 0, 0)
	rollBack()

	Equal(t, "size", d.Size(), plain.Size())
	Equal(t, "summarized", d.Summarized(), false)
	Equal(t, "output", finished(d).Text(), finished(plain).Text())
}

func TestTheCountOfOmittedMessagesHasRoomEvenIfNoneIsQuoted(t *testing.T) {
	t.Parallel()
	s, d := limited(t, Limits{}, User("FIRST"), Say("REPLY"), lastRequest())
	d.Summarize(Cut{Before: s.LastRound()}, "SUMMARY", 0, 0)
	promised := d.Size()
	Equal(t, "omitted", handoffIn(d, 0).Quotes.Omitted, 1)
	Equal(t, "within its promise", measured(t, d.Encode()).Tokens() <= promised, true)
}

func TestAReplyThatLeavesAfterTheSummaryIsStillQuoted(t *testing.T) {
	t.Parallel()
	_, d := limited(
		t,
		Limits{Standing: 500},
		User("FIRST"),
		Say("COVERED"),
		User("SECOND"),
		Say("LATER"),
		lastRequest(),
	)
	d.Summarize(Cut{Before: 3}, "SUMMARY", 5000, 0)
	d.Fold(3)
	Equal(t, "quotes", quotedNames(handoffIn(d, 0).Quotes), "FIRST SECOND LATER")
}
