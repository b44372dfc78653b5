package gateway

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/sync/semaphore"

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

func TestOpenAIsFormatsGoToTheirNamedUpstreamWhateverTheHeaders(t *testing.T) {
	other := newUpstream(t)
	_, g := start(
		t,
		Config{Upstreams: map[provider.Vendor]*url.URL{provider.Anthropic: other.url, provider.Gemini: other.url}},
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

func TestASmallBodyPassesALargeOneThatWaits(t *testing.T) {
	inflight := semaphore.NewWeighted(100)
	open := body{inflight: inflight}
	Must(t, open.hold(t.Context(), 60))
	large := make(chan error)
	go func() { large <- (&body{inflight: inflight}).hold(t.Context(), 80) }()
	for range 1000 {
		small := body{inflight: inflight}
		Must(t, small.hold(t.Context(), 10))
		small.release()
	}
	open.release()
	Must(t, <-large)
}
