package gateway

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway/provider"
	. "github.com/compactd/compactd/internal/testkit"
)

func refuseIf(refuses func(body []byte) bool, message string) func(http.ResponseWriter, received) {
	return func(w http.ResponseWriter, r received) {
		if refuses(r.body) {
			write(w, http.StatusBadRequest, JSON(Object("error", Object("message", message))))
		} else {
			write(w, http.StatusOK, "{}")
		}
	}
}

func TestOldTurnsAreCutEvenIfTheLatestRequestIsAboveTheThreshold(t *testing.T) {
	s, g := start(t, Config{})
	pasted := Prose("pasted", 6000)
	body := Continue("chat", talkative("chat"), "last", User(pasted))
	s.upstream.answerWith(refuseIf(func(sent []byte) bool { return len(sent) > len(body)*9/10 }, "prompt is too long"))
	got := g.ask("chat", body, "compacted")
	Has(t, string(got.forwarded), strings.Trim(JSON(pasted), `"`))
	Equal(t, "it is above the threshold", got.after() > threshold, true)
}

func TestASystemPromptAboveTheThresholdStillLeavesRoomForHistory(t *testing.T) {
	_, g := start(t, Config{})
	body := Render("chat", System(Prose("rules", 7000)), User("Go."))
	cuts := 0
	for i := range 20 {
		body = grow("chat", body, fmt.Sprint("r", i), 1, chat)
		if g.ask("chat", body).status() == "compacted" {
			cuts++
		}
	}
	if cuts == 0 || cuts > 10 {
		t.Errorf("20 requests had %d cuts", cuts)
	}
	Equal(t, "warnings", strings.Count(g.log.String(), "raise the threshold"), 1)
}

func TestANoteThatEachRequestEndsWithCostsNoCompaction(t *testing.T) {
	_, g := start(t, Config{})
	history := long("chat")
	first := g.ask("chat", Continue("chat", history, "n", User("It is noon.")), "compacted")
	Has(t, string(first.forwarded), "It is noon.")
	history = grow("chat", history, "more", 1, work)
	second := g.ask("chat", Continue("chat", history, "n", User("It is one.")), "extended")
	Has(t, string(second.forwarded), "It is one.")
	Lacks(t, string(second.forwarded), "It is noon.")
}

func TestThinkingThatTheProviderRefusesLeavesForGood(t *testing.T) {
	s, g := start(t, Config{})
	body := long("anthropic")
	g.ask("anthropic", body, "compacted")
	body = Continue("anthropic", body, "n", Tool("bash", "ok", "command", "ls").Thinking("ELSEWHERE"))
	hasThinking := func(sent []byte) bool { return bytes.Contains(sent, []byte("ELSEWHERE")) }
	s.upstream.answerWith(refuseIf(hasThinking, "messages.3.content.0: Invalid `signature` in `thinking` block"))
	mended := g.ask("anthropic", body, "compacted")
	Equal(t, "attempts", len(mended.attempts), 2)
	next := g.ask("anthropic", grow("anthropic", body, "more", 1, work), "extended")
	Equal(t, "later attempts", len(next.attempts), 1)
}

func TestThinkingThatTheProviderWantsBackStaysFromThenOn(t *testing.T) {
	s, g := start(t, Config{})
	lacksThinking := func(sent []byte) bool {
		return bytes.Count(sent, []byte(`"type":"thinking"`)) < bytes.Count(sent, []byte(`"type":"tool_use"`))
	}
	s.upstream.answerWith(refuseIf(lacksThinking, "The `content[].thinking` in the thinking mode must be passed back"))
	// The name of the model does not show that a relay serves it with another.
	body := Render("anthropic", User("Go."))
	refusals := 0
	for i := range 40 {
		body = Continue("anthropic", body, fmt.Sprint("r", i, "x"), work(fmt.Sprint(i))[0].Thinking("Next."))
		got := g.ask("anthropic", body)
		refusals += len(got.attempts) - 1
		Equal(t, "it fits", got.after() <= threshold, true)
	}
	Equal(t, "refusals", refusals, 1)
}

func TestACutThatIsRefusedForNoKnownReasonIsUndoneAndNotTriedAgain(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, Config{})
		s.upstream.answerWith(
			refuseIf(func(sent []byte) bool { return bytes.Contains(sent, []byte("[pruned")) }, "No."),
		)
		body := long(format)
		first := g.ask(format, body, "unchanged")
		Equal(t, "attempts", len(first.attempts), 2)
		mustBeSame(t, first.forwarded, body)
		Equal(t, "fallbacks", g.counted("fallbacks", ""), 1)
		Equal(t, "refusals of rewritten prompts", g.counted("refusals", "true"), 1)
		Has(t, g.log.String(), "the provider refused a rewritten prompt")

		later := s.gateway(Config{}).ask(format, grow(format, body, "more", 1, work), "unchanged")
		Equal(t, "attempts on another replica", len(later.attempts), 1)
	})
}

func TestARefusedCutGivesWayToTheOneBeforeIt(t *testing.T) {
	s, g := start(t, Config{})
	body := long("chat")
	first := g.ask("chat", body, "compacted")
	s.upstream.answerWith(refuseIf(func(sent []byte) bool { return len(sent) < len(body) }, "No."))
	mustExtend(t, first.forwarded, g.ask("chat", grow("chat", body, "more", 16, work), "extended").forwarded)
}

func TestAnAcceptedCutOutlivesOneRefusalButNotTwo(t *testing.T) {
	s, g := start(t, Config{})
	body := long("chat")
	g.ask("chat", body, "compacted")
	refuseRewritten := refuseIf(func(sent []byte) bool { return len(sent) < len(body) }, "Provider returned error")
	accept := refuseIf(func([]byte) bool { return false }, "")
	for _, next := range []string{"extended", "unchanged"} {
		s.upstream.answerWith(refuseRewritten)
		body = grow("chat", body, next, 1, work)
		g.ask("chat", body, "unchanged")
		s.upstream.answerWith(accept)
		g.ask("chat", body, next)
	}
}

func TestTheAgentsOwnOverflowDoesNotHideWhyARequestWasRefused(t *testing.T) {
	s, g := start(t, Config{})
	body := long("chat")
	s.upstream.answerWith(func(w http.ResponseWriter, r received) {
		write(
			w,
			http.StatusBadRequest,
			map[bool]string{true: "prompt is too long", false: "bad image"}[len(r.body) == len(body)],
		)
	})
	for _, attempts := range []int{2, 1} {
		got := g.post(pathOf("chat"), body)
		Equal(t, "the error", got.text, "bad image")
		Equal(t, "attempts", len(got.attempts), attempts)
	}
}

func TestOnlyAnAcceptedCutIsKept(t *testing.T) {
	for name, c := range map[string]struct{ status, attempts int }{
		"a request that is at fault": {http.StatusBadRequest, 2},
		"a rate limit":               {http.StatusTooManyRequests, 1},
		"an outage":                  {http.StatusInternalServerError, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, g := start(t, Config{})
			s.upstream.answerWith(func(w http.ResponseWriter, _ received) { write(w, c.status, "No.") })
			got := g.post(pathOf("chat"), long("chat"))
			Equal(t, "the provider's answer", fmt.Sprint(got.code, got.text), fmt.Sprint(c.status, "No."))
			Equal(t, "attempts", len(got.attempts), c.attempts)
			// Neither the cut nor a pause was stored.
			s.upstream.answerWith(refuseIf(func([]byte) bool { return false }, ""))
			g.ask("chat", long("chat"), "compacted")
		})
	}
}

func TestAnOverflowThatComesTooLateToMendHelpsTheAgentsRetry(t *testing.T) {
	s, g := start(t, Config{Threshold: 100_000})
	body := long("chat")
	s.upstream.answerWith(func(w http.ResponseWriter, _ received) {
		write(w, http.StatusOK, "data: Hi\n\n"+`data: {"error":{"message":"prompt is too long"}}`+"\n\n")
	})
	Equal(t, "attempts", len(g.ask("chat", body, "unchanged").attempts), 1)
	Equal(t, "the retry is shorter", len(g.ask("chat", body, "compacted").forwarded) < len(body), true)
}

func TestAProvidersLimitOnImagesIsLearnt(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, Config{Threshold: 1_000_000})
		const image = "SU1BR0VT"
		s.upstream.answerWith(
			refuseIf(func(sent []byte) bool { return bytes.Count(sent, []byte(image)) > 20 }, "Too many images"),
		)
		body := Render(format, User("Go."))
		refusals := 0
		for i := range 50 {
			body = Continue(
				format,
				body,
				fmt.Sprint("r", i, "x"),
				Do(Call{Tool: "look", Args: "{}", Result: "seen", Image: image}),
			)
			got := g.ask(format, body)
			refusals += len(got.attempts) - 1
			Has(t, string(got.forwarded), image)
		}
		Equal(t, "refusals", refusals, 1)
	})
}

func TestARequestThatMustRepeatAnEarlierOneGetsNoNewCut(t *testing.T) {
	_, g := start(t, Config{})
	for name, value := range map[string]any{"fallback_credit_token": "t", "resumption": Object("token", "t")} {
		g.ask("anthropic", with(long("anthropic"), name, value), "unchanged")
	}
}

func TestOpenAIsFormatsGoToTheirNamedUpstreamWhateverTheHeaders(t *testing.T) {
	other := newUpstream(t)
	_, g := start(
		t,
		Config{Upstreams: provider.Upstreams{provider.Anthropic: other.url, provider.Gemini: other.url}},
	)
	g.post(pathOf("chat"), short("chat"), "X-Api-Key", "k")
	g.post(pathOf("responses")+"?key=k", short("responses"))
	Equal(t, "requests at the other vendors", len(other.take()), 0)
}

func TestADryRunForwardsABodyAboveTheLimit(t *testing.T) {
	_, g := start(t, Config{DryRun: true, MaxBodyBytes: 1000})
	body := long("chat")
	mustBeSame(t, g.ask("chat", body, "unreadable").forwarded, body)
	chunked := g.request(t.Context(), pathOf("chat"), body)
	chunked.ContentLength = -1
	mustBeSame(t, g.do(chunked).forwarded, body)
}
