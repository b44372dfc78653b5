package gateway

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/budget"
	"github.com/compactd/compactd/internal/gateway/store"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestEachRequestExtendsTheLastAcrossReplicasAndRestarts(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, first := start(t, Config{})
		replicas := []*replica{first, s.gateway(Config{})}
		body := short(format)
		last := first.ask(format, body)
		cuts := 0
		for i := range 36 {
			if i%7 == 6 {
				replicas[i%2].stop()
				replicas[i%2] = s.gateway(Config{})
			}
			body = grow(format, body, fmt.Sprint("n", i), 1, work)
			got := replicas[i%2].ask(format, body)
			if got.status() == "compacted" {
				cuts++
				Equal(t, "a cut frees 15%", got.after() < last.after()*85/100, true)
			} else {
				mustExtend(t, last.forwarded, got.forwarded)
			}
			if cuts > 0 {
				mustBeCut(t, got, body)
			}
			mustBeSame(t, replicas[(i+1)%2].ask(format, body, "unchanged", "extended").forwarded, got.forwarded)
			last = got
		}
		if cuts < 2 || cuts > 6 {
			t.Errorf("%d cuts, want 2 to 6", cuts)
		}
	})
}

func TestANewSystemPromptKeepsThePrefix(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		_, g := start(t, Config{})
		cut := g.ask(format, long(format), "compacted")
		got := g.ask(format, replace(long(format), "Be brief.", "It is Friday."), "extended")
		mustBeSame(t, got.forwarded, replace(cut.forwarded, "Be brief.", "It is Friday."))
	})
}

func TestLostStateCostsOneCompaction(t *testing.T) {
	s, g := start(t, Config{})
	body := long("chat")
	g.ask("chat", body, "compacted")
	Must(t, s.jetStream().DeleteStream(t.Context(), "COMPACT_PREFIX"))
	for i, status := range []string{"compacted", "extended", "extended"} {
		body = grow("chat", body, fmt.Sprint("n", i), 1, work)
		mustBeCut(t, s.gateway(Config{}).ask("chat", body, status), body)
	}
}

func TestStoredStateExpires(t *testing.T) {
	config := Config{Store: store.Config{TTL: 200 * time.Millisecond}}
	s, g := start(t, config)
	body := long("chat")
	g.ask("chat", body, "compacted")
	stream, err := s.jetStream().Stream(t.Context(), "COMPACT_PREFIX")
	Must(t, err)
	rig.Eventually(t, "an empty stream", func() bool {
		info, err := stream.Info(t.Context())
		return err == nil && info.State.LastSeq > 0 && info.State.Msgs == 0
	})
	mustBeCut(t, s.gateway(config).ask("chat", body, "compacted"), body)
}

func TestReportedUsageCorrectsTheEstimate(t *testing.T) {
	s, g := start(t, Config{})
	body := Render("chat", User("Go."), Work("a", 8, 400))
	estimate := g.ask("chat", body, "unchanged").after()
	s.upstream.answerWith(func(w http.ResponseWriter, _ received) {
		write(w, http.StatusOK, answerOf("chat", false, 2*estimate))
	})
	g.ask("chat", body, "unchanged")
	g.ask("chat", body, "unchanged") // one report alone may be odd
	s.upstream.answerWith(func(http.ResponseWriter, received) {})
	got := g.ask("chat", body, "compacted")
	Equal(t, "tokens before", got.count("Compactd-Tokens-Before"), 2*estimate)
	mustBeCut(t, got, body)
	Equal(t, "another replica's count", s.gateway(Config{}).ask("chat", body, "extended").after(), got.after())
}

// talkUntil adds rounds of talk until the condition holds for a reply.
func (r *replica) talkUntil(body []byte, tag string, holds func(reply) bool) ([]byte, reply) {
	r.t.Helper()
	for i := range 30 {
		body = grow("chat", body, fmt.Sprint(tag, i, "-"), 1, chat)
		if got := r.ask("chat", body); holds(got) {
			return body, got
		}
	}
	r.t.Fatalf("it never happened:\n%s", r.log.String())
	return nil, reply{}
}

func isCut(got reply) bool { return got.status() == "compacted" }

func isNearlyFull(got reply) bool { return got.after() > threshold*budget.EarlyShare/100 }

func TestAnEarlySummaryIsUsedWithNoWaitAndLaterCompactionsStartFromIt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	model, asked, release := s.stalledSummarizer()
	jobs := s.watch(jobSubjects)
	g := s.gateway(Config{})
	// These requests are answered while the model is silent.
	body, got := g.talkUntil(Render("chat", User("Go.")), "first", isNearlyFull)
	Equal(t, "status", got.status(), "unchanged")
	<-asked
	body = Continue("chat", body, "meanwhile", Say("MEANWHILE"), User("Go on."))
	g.ask("chat", body, "unchanged")
	release()
	g.awaitResult("chat", body)

	body, got = g.talkUntil(body, "second", isCut)
	mustBeCut(t, got, body)
	Has(t, string(got.forwarded), inSummary, "MEANWHILE")
	Equal(t, "cuts by the early job", g.counted("compactions", "early_job"), 1)
	Equal(t, "jobs", len(jobs()), 1)
	Equal(t, "summaries", len(model.Requests()), 1)
	Has(t, model.Requests()[0].Prompt, "answer first0-")

	s.gateway(Config{}).talkUntil(body, "third", isCut)
	Has(t, model.Requests()[1].Prompt, inSummary)
	Lacks(t, model.Requests()[1].Prompt, "answer first0-")
}

func TestALateSummaryIsUsedAtTheNextRequest(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	model, asked, release := s.stalledSummarizer()
	g := s.gateway(Config{Wait: shortWait})
	body, got := g.talkUntil(Render("chat", User("Go.")), "first", isCut)
	mustBeCut(t, got, body)
	Lacks(t, string(got.forwarded), inSummary)
	Equal(t, "cuts by the gateway", g.counted("compactions", "gateway"), 1)

	<-asked
	release()
	g.awaitResult("chat", body)
	patient := s.gateway(Config{})
	mustBeSame(t, patient.ask("chat", body, "extended").forwarded, got.forwarded)
	body = Continue("chat", body, "next", Say("MEANWHILE"), User("Go on."))
	got = patient.ask("chat", body, "compacted")
	Has(t, string(got.forwarded), inSummary, "MEANWHILE")
	Equal(t, "cuts by a late summary", patient.counted("compactions", "late_summary"), 1)
	patient.ask("chat", Continue("chat", body, "last", Say("Yes."), User("Go on.")), "extended")
	patient.talkUntil(body, "second", isCut)
	for _, later := range model.Requests()[1:] {
		Lacks(t, later.Prompt, "answer first0-")
	}
}

// outages are the ways in which the fleet can be down.
var outages = map[string]func(*scene, *replica){
	"no worker has ever run": func(*scene, *replica) {},
	"the workers have left":  func(s *scene, _ *replica) { rig.Worker(s.t, s.broker, worker.Config{})() },
	"no connection":          func(_ *scene, g *replica) { g.nc.Close() },
}

func TestWithTheFleetDownTheGatewayCompactsByItself(t *testing.T) {
	t.Parallel()
	for name, begin := range outages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			g := s.gateway(Config{Wait: shortWait})
			begin(s, g)
			for _, body := range [][]byte{long("chat"), talkative("chat")} {
				cut := g.ask("chat", body, "compacted")
				mustBeCut(t, cut, body)
				mustExtend(t, cut.forwarded, g.ask("chat", grow("chat", body, "n", 1, work), "extended").forwarded)
			}
			Equal(t, "cuts by the gateway", g.counted("compactions", "gateway"), 2)
		})
	}
}

func TestAReloadLoopIsCountedAndLogged(t *testing.T) {
	_, g := start(t, Config{})
	body := Render("anthropic", User("Go."), launchSkill(SkillBody("doc")))
	for i, want := range []int{0, 1, 2} {
		body = Continue("anthropic", body, fmt.Sprint("n", i), launchSkill("Skill /doc is already loaded above."))
		g.ask("anthropic", body)
		Equal(t, "loops", g.counted("reload_loops", ""), want)
	}
	Has(t, g.log.String(), "keeps loading the same skill or file", "tool=Skill")
}

func TestWithNoBrokerNoRequestWaitsForTheFleet(t *testing.T) {
	t.Parallel()
	g := newScene(t).gateway(Config{Wait: 24 * time.Hour})
	g.nc.Close()
	_, got := g.talkUntil(Render("chat", User("Go.")), "first", isCut)
	Has(t, string(got.forwarded), "## Digest")
}

func TestWithNoFallbackAPromptThatNeedsASummaryIsForwardedWhole(t *testing.T) {
	_, g := start(t, Config{Options: client.Options{Fallback: events.FallbackNone}})
	body := talkative("chat")
	mustBeSame(t, g.ask("chat", body, "unchanged").forwarded, body)
}

func TestAPrefixMatchesOnlyUnderTheSettingsThatMadeIt(t *testing.T) {
	s, g := start(t, Config{})
	body := long("chat")
	g.ask("chat", body, "compacted")
	for name, c := range map[string]struct {
		config Config
		want   string
	}{
		"another wait":      {Config{Wait: time.Hour}, "extended"},
		"another threshold": {Config{Threshold: threshold - 1}, "compacted"},
		"another target":    {Config{Target: threshold / 2}, "compacted"},
		"another policy":    {Config{Options: client.Options{Rule: client.PlaceOff}}, "compacted"},
	} {
		Equal(t, name, s.gateway(c.config).ask("chat", body).status(), c.want)
	}
}
