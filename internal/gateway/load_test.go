package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestFarMoreStreamsStayOpenThanTheRoomHasBytesFor(t *testing.T) {
	s, g := start(t, Config{MaxInflightBytes: 4 * int64(len(long("anthropic")))})
	s.upstream.answerWith(func(w http.ResponseWriter, r received) {
		write(w, http.StatusOK, firstDelta)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	for i := range 20 {
		body := replace(long("anthropic"), "Go.", fmt.Sprint("Go ", i))
		response, err := g.server.Client().Do(g.request(rig.Context(t), pathOf("anthropic"), body))
		Must(t, err)
		defer response.Body.Close()
		Equal(t, "status", response.Header.Get(headerStatus), statusCompacted)
		Equal(t, "held", g.room.Held(), 0)
	}
}

func TestAdmissionCountsWhatTinyPartsTakeOnceTheyAreParsed(t *testing.T) {
	t.Parallel()
	const parts, leastForEach = 10_000, 300
	for _, part := range []string{`{"type":"text","text":""}`, `{"text":"with hardly any commas"}`, `{}`, `""`} {
		body := []byte(`{"messages":[{"content":[` + strings.Repeat(part+",", parts) + part + `]}]}`)
		Equal(t, part, workingMemory(body) > parts*leastForEach, true)
	}
	code := Render("chat", User("Go."), Tool("read", strings.Repeat("func main() {\n\trun(ctx, os.Args)\n}\n", parts)))
	Equal(t, "source code", workingMemory(code), int64(len(code)))
}

func TestASessionOfHundredsOfScreenshotsIsCutToWhatTheProviderTakes(t *testing.T) {
	const limit = 1 << 20
	_, g := start(t, Config{Threshold: 1_000_000, MaxUpstreamBytes: limit})
	Equal(t, "600 of 400 KB fit by default", g.config.MaxBodyBytes > 600*400_000, true)
	got := g.ask("anthropic", screenshots("anthropic", 400), "compacted")
	Equal(t, "within the limit", len(got.forwarded) <= limit, true)
	Has(t, string(got.forwarded), "Shot0399")
}

func TestASessionAtTheBodyLimitCanStillReachItsOwnCompactor(t *testing.T) {
	body := screenshots("anthropic", 8)
	_, g := start(t, Config{Threshold: 1_000_000, MaxBodyBytes: int64(len(body))})
	g.ask("anthropic", body, "unchanged")
	more := Continue("anthropic", body, "m", Say("Done."), User("Go on."))
	Equal(t, "one more turn", g.post(pathOf("anthropic"), more).status(), statusRefused)
	g.ask("anthropic", Continue("anthropic", body, "m", Say("Done."), User(asksToCompact)))
}

func TestAStoredPrefixHoldsNoImageAndAnotherReplicaPutsThemBack(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		config := Config{Threshold: 1_000_000, MaxUpstreamBytes: 300_000}
		s, g := start(t, config)
		stored := s.watch("compact.prefix.>")
		cut := g.ask(format, screenshots(format, 8), "compacted")
		Has(t, string(cut.forwarded), "Shot0007")
		Must(t, g.nc.Flush()) // the server can acknowledge a write before it has passed it to the watcher
		Equal(t, "something is stored", len(stored()) > 0, true)
		for _, message := range stored() {
			Lacks(t, unpacked(t, message), "Shot0007")
		}
		mustExtend(t, cut.forwarded, s.gateway(config).ask(format, screenshots(format, 9), "extended").forwarded)
	})
}

func TestAfterAResumeWithNoPrefixTheSummaryIsUsedOnceAndByBothReplicas(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	_, asked, release := s.stalledSummarizer()
	hasty := s.gateway(Config{Wait: shortWait})
	replicas := []*replica{s.gateway(Config{}), s.gateway(Config{})}
	body := talkative("chat")
	Lacks(t, hasty.ask("chat", body, "compacted").read(), inSummary)
	for _, g := range replicas {
		g.ask("chat", body, "extended")
	}
	<-asked
	release()
	hasty.awaitResult("chat", body)

	var last reply
	for i, status := range []string{"compacted", "extended", "extended", "extended"} {
		body = Continue("chat", body, fmt.Sprint("n", i), Say("Yes."), User("Go on."))
		got := replicas[i%2].ask("chat", body, status)
		Has(t, got.read(), inSummary)
		if i > 0 {
			mustExtend(t, last.forwarded, got.forwarded)
		}
		last = got
	}
}

func TestAWarmReplicaAsksTheBrokerOnlyToStartAJobAndToCut(t *testing.T) {
	_, g := start(t, Config{})
	body := long("anthropic")
	g.ask("anthropic", body, "compacted")
	var asking []string
	for i := 0; len(asking) == 0 || asking[len(asking)-1] != statusCompacted; i++ {
		body = Continue("anthropic", body, fmt.Sprint("n", i), Work(fmt.Sprint("n", i), 1, 100))
		before := g.nc.Stats().OutMsgs
		status := g.ask("anthropic", body).status()
		g.fleet.background.Wait()
		if g.nc.Stats().OutMsgs > before {
			asking = append(asking, status)
		}
	}
	Equal(t, "the requests that asked", fmt.Sprint(asking), "[extended compacted]")
}

func TestACutThatIsReadyIsMadeOnceTheProvidersCacheHasExpired(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		format, lifetime string
		idle             time.Duration
		want             string
	}{
		"within five minutes": {"anthropic", "5m", 4 * time.Minute, "unchanged"},
		"after five minutes":  {"anthropic", "5m", 6 * time.Minute, "compacted"},
		"within the hour":     {"anthropic", "1h", 59 * time.Minute, "unchanged"},
		"after the hour":      {"anthropic", "1h", 61 * time.Minute, "compacted"},
		"an unknown lifetime": {"chat", "5m", 61 * time.Minute, "unchanged"},
	} {
		t.Run(name, func(t *testing.T) {
			_, g := start(t, Config{})
			a := newAgent(c.format, "key")
			a.body = with(a.body, "cache_control", Object("type", "ephemeral", "ttl", c.lifetime))
			for len(a.exchange(g).jobs) == 0 {
				a.add(work(fmt.Sprint("w", len(a.body)))).send(g)
			}
			session := a.exchange(g).session
			known, _ := g.Sessions.Get(session)
			last := known.Last()
			last.At = last.At.Add(-c.idle)
			g.Sessions.Add(session, last)
			got := a.add(Say("Done."), User("I am back.")).send(g)
			Equal(t, "status", got.status(), c.want)
			mustExtend(t, got.forwarded, a.add(Say("Good."), User("Go on.")).send(g).forwarded)
		})
	}
}

func TestWithNoBrokerReplicasSendWhatOneAloneWould(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		t.Parallel()
		s := newScene(t)
		replicas := []*replica{s.gateway(Config{}), s.gateway(Config{}), s.gateway(Config{})}
		for _, g := range replicas {
			g.nc.Close()
		}
		body := Render(format, System("Be brief."), User("Go."))
		for i := range 40 {
			tag := fmt.Sprint("n", i, "x")
			body = Continue(format, body, tag, [][]Step{work(tag), work(tag), chat(tag)}[i%3])
			alone := replicas[2].ask(format, body)
			mustBeSame(t, replicas[i%2].ask(format, body).forwarded, alone.forwarded)
		}
		Equal(t, "there were cuts", replicas[2].counted("compactions", "") > 2, true)
	})
}
