package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

// question starts the message that asks for a summary.
const question = "[This message is from compactd"

var auto = Config{Summarizer: SummarizerAuto}

func TestTheAgentsModelIsAskedEarlyByExtendingItsCachedPrompt(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		for _, isStreamed := range []bool{false, true} {
			t.Run(fmt.Sprint("streamed=", isStreamed), func(t *testing.T) {
				s, g := start(t, auto)
				model := s.agentsModel(format, nil)
				a := newAgent(format, "key")
				a.headers = append(a.headers, "Idempotency-Key", "once", "Accept-Encoding", "br", "Anthropic-Beta", "b")
				a.body = with(a.body, "tools", []any{Object("name", "look")})
				if isStreamed && format == "gemini" {
					a.path = "/v1beta/models/test-model:streamGenerateContent?alt=sse"
				} else if isStreamed {
					a.body = with(a.body, "stream", true)
				}
				for cut := range 3 {
					got := a.talkUntilCut(g)
					mustBeCut(t, got, a.body)
					Has(t, got.read(), byAgent, "Go.")
					Lacks(t, got.read(), question)
					if len(model.requests()) != cut+1 {
						t.Fatalf("cut %d made it %d requests", cut+1, len(model.requests()))
					}
					asked := model.requests()[cut]
					mustAskAfterOneOf(t, asked.body, a.sent)
					Equal(t, "streamed", asked.isStreamed(), isStreamed)
					Equal(t, "URL", asked.URL.String(), got.attempts[0].URL.String())
					for name, want := range map[string]string{
						"Authorization": "Bearer key", "Anthropic-Beta": "b",
						"Idempotency-Key": "", "Accept-Encoding": "",
					} {
						Equal(t, name, asked.Header.Get(name), want)
					}
					mustExtend(t, got.forwarded, a.talk(1).send(g).forwarded)
				}
				Equal(t, "cuts that had their summary ready", g.counted("compactions", "early_job"), 3)
			})
		}
	})
}

// mustAskAfterOneOf requires a request to be an earlier prompt, with its settings, and then the question.
func mustAskAfterOneOf(t *testing.T, asked []byte, earlier [][]byte) {
	t.Helper()
	pieces := Read(asked).Pieces
	last := pieces[len(pieces)-1]
	Equal(t, "the user asks", last.Kind == "user" && strings.HasPrefix(last.Text, question), true)
	at := slices.IndexFunc(earlier, func(prompt []byte) bool {
		return slices.Equal(Read(prompt).Pieces, pieces[:len(pieces)-1])
	})
	if at < 0 {
		t.Fatal("the provider has never seen what precedes the question")
	}
	for name, value := range rawjson.Trim(earlier[at]).Members() {
		if !slices.Contains([]string{"messages", "input", "contents"}, string(name)) {
			mustBeSame(t, rawjson.Trim(asked).Get(string(name)), value)
		}
	}
}

func TestALongSessionThatIsNewToTheGatewayIsSummarizedOverItsPrunedHistory(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, auto)
		model := s.agentsModel(format, nil)
		a := newAgent(format, "key").add(Work("old", 20, 900)).talk(12)
		got := a.send(g)
		mustBeCut(t, got, a.body)
		Has(t, got.read(), byAgent)
		Equal(t, "requests", len(model.requests()), 1)
		asked := Read(model.requests()[0].body)
		Equal(t, "the answers that the model saw", strings.Count(asked.Text("assistant"), "answer t"), 12)
		Lacks(t, asked.Text(), Prose("src/old_0.go", 900))
	})
}

func TestAPrunedHistoryThatIsTooLongForTheProviderIsFoldedForTheRetry(t *testing.T) {
	s, g := start(t, auto)
	model := s.agentsModel("chat", func(_ int, r received) (int, string) {
		if len(r.body) > 5*threshold {
			return http.StatusBadRequest, `{"error":{"code":"context_length_exceeded"}}`
		}
		return http.StatusOK, ReplyIn("chat", byAgent, Stops, false)
	})
	Has(t, newAgent("chat", "key").talk(40).send(g).read(), byAgent)
	Equal(t, "requests", len(model.requests()), 2)
	Equal(t, "the answers in the first", len(Read(model.requests()[0].body).Of("assistant")), 40)
}

func TestNoModelIsAskedWhenPruningIsEnough(t *testing.T) {
	s, g := start(t, auto)
	model := s.agentsModel("chat", nil)
	a := newAgent("chat", "key")
	var got reply
	for i := range 24 {
		got = a.add(work(fmt.Sprint("w", i))).send(g)
	}
	Equal(t, "there were cuts", g.counted("compactions", "") > 0, true)
	Equal(t, "calls that stayed", len(Read(got.forwarded).Of("call")), 24)
	Equal(t, "requests", len(model.requests()), 0)
}

func TestWithAModelAtHandNoRoundLeavesWithoutASummary(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, auto)
		// Each summary names all the steps that its model saw, so that any other that is gone was lost.
		s.agentsModel(format, func(_ int, r received) (int, string) {
			words := strings.Fields(Read(r.body).Text())
			steps := slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, "STEP") })
			slices.Sort(steps)
			return http.StatusOK, ReplyIn(format, "## Goal\nGo.\n## Current State\n"+
				strings.Join(slices.Compact(steps), " "), Stops, false)
		})
		a := newAgent(format, "key")
		var steps []string
		for i := range 60 {
			steps = append(steps, fmt.Sprintf("STEP%02d", i))
			got := a.add(work(steps[i] + "x")[0].Saying(Prose(steps[i], 150) + " " + steps[i])).send(g)
			if got.status() == "compacted" {
				words := strings.Fields(got.read())
				Equal(t, fmt.Sprint("a step is lost at ", i),
					slices.ContainsFunc(steps, func(step string) bool { return !slices.Contains(words, step) }), false)
			}
		}
		Equal(t, "there were summaries", g.counted("summaries", "written") > 1, true)
	})
}

func TestAFailedSummaryIsTriedAtMostOnceMoreAndThenTheSessionPauses(t *testing.T) {
	t.Parallel()
	ending := func(end ReplyEnd) string { return ReplyIn("anthropic", byAgent, end, false) }
	stream := ReplyIn("anthropic", byAgent, Stops, true)
	for name, c := range map[string]struct {
		status        int
		body, outcome string
		tries         int
	}{
		"a tool call":   {200, ending(CallsTool), "llm_bad_output", 1},
		"a refusal":     {200, ending(Refuses), "llm_refused", 1},
		"cut off":       {200, ending(IsCutOff), "llm_bad_output", 2},
		"no summary":    {200, ReplyIn("anthropic", "On it.", Stops, false), "llm_bad_output", 2},
		"broken off":    {200, stream[:strings.LastIndex(stream, "Talked")], "llm_unavailable", 2},
		"an outage":     {529, "PRIVATE", "llm_unavailable", 2},
		"a bad request": {400, "PRIVATE", "llm_rejected", 1},
		"a rate limit":  {429, "PRIVATE", "llm_rate_limited", 1},
		"a rate limit in a stream": {
			200, `data: {"type":"error","error":{"type":"rate_limit_error"}}` + "\n\n", "llm_rate_limited", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, g := start(t, auto)
			model := s.agentsModel("anthropic", func(int, received) (int, string) { return c.status, c.body })
			a := newAgent("anthropic", "key")
			for range 2 {
				got := a.talkUntilCut(g)
				mustBeCut(t, got, a.body)
				Lacks(t, got.read(), "WRITTEN-BY")
				Equal(t, "requests", len(model.requests()), c.tries)
			}
			Equal(t, "failures", g.counted("summaries", c.outcome), 1)
			Has(t, g.log.String(), "wrote no summary")
			Lacks(t, g.log.String(), "PRIVATE")
		})
	}
}

func TestARetryThatSucceedsIsUsedAndBothTriesAreCounted(t *testing.T) {
	s, g := start(t, auto)
	s.agentsModel("chat", func(n int, _ received) (int, string) {
		return http.StatusOK, ReplyIn("chat", byAgent, map[int]ReplyEnd{1: IsCutOff}[n], false)
	})
	Has(t, newAgent("chat", "key").talkUntilCut(g).read(), byAgent)
	Equal(t, "summaries", g.counted("summaries", ""), 1)
	Equal(t, "input", g.counted("summary_tokens", "input"), 2*ReplyInput)
}

func TestAPauseIsForOneSessionAndEnds(t *testing.T) {
	s, g := start(t, auto)
	s.agentsModel("chat", func(n int, _ received) (int, string) {
		return http.StatusOK, ReplyIn("chat", byAgent, map[int]ReplyEnd{1: Refuses}[n], false)
	})
	a := newAgent("chat", "key")
	Lacks(t, a.talkUntilCut(g).read(), byAgent)
	Has(t, newAgent("chat", "key").add(Say("Another session."), User("Yes.")).talkUntilCut(g).read(), byAgent)
	for _, paused := range g.pauses.Keys() {
		g.pauses.Add(paused, time.Now())
	}
	Has(t, a.talkUntilCut(g).read(), byAgent)
}

func TestOneCallersBadKeyPausesNoOtherCallersSummaries(t *testing.T) {
	s, g := start(t, auto)
	s.agentsModel("chat", func(_ int, r received) (int, string) {
		if r.Header.Get("Authorization") != "Bearer good" {
			return http.StatusUnauthorized, ""
		}
		return http.StatusOK, ReplyIn("chat", byAgent, Stops, false)
	})
	bad := newAgent("chat", "bad").add(Say("The same opening."), User("Yes."))
	good := bad.with("good").add(Say("But another way."), User("Yes."))
	bad.talkUntilCut(g)
	Has(t, good.talkUntilCut(g).read(), byAgent)
}

// stalled has the agent's model answer once it is released. Asked waits for its first request.
func (s *scene) stalled(format string) (model *agentsModel, asked, release func()) {
	released := make(chan struct{})
	model = s.agentsModel(format, func(_ int, r received) (int, string) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
		if r.Header.Get("Authorization") != "Bearer key" {
			return http.StatusUnauthorized, ""
		}
		return http.StatusOK, ReplyIn(format, byAgent, Stops, false)
	})
	asked = func() { rig.Eventually(s.t, "the model is asked", func() bool { return len(model.requests()) > 0 }) }
	return model, asked, func() { close(released) }
}

func TestALateSummaryByTheAgentsModelIsUsedAtTheNextRequestOnAnyReplica(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, Config{Summarizer: SummarizerAuto, Wait: shortWait})
		_, asked, release := s.stalled(format)
		a := newAgent(format, "key").add(Work("old", 4, 900)).talk(12)
		folded := a.hurry(g)
		mustBeCut(t, folded, a.body)
		asked()
		mustExtend(t, folded.forwarded, a.add(Say("MEANWHILE"), User("Go on.")).hurry(g).forwarded)
		release()
		a.settle(g)

		other := s.gateway(auto)
		a.add(Say("Yes."), User("Go on."))
		Lacks(t, a.with("another key").send(other).read(), byAgent)
		got := a.send(other)
		mustBeCut(t, got, a.body)
		Has(t, got.read(), byAgent, "MEANWHILE")
		Equal(t, "cuts by a late summary", other.counted("compactions", "late_summary"), 1)
		Equal(t, "summaries paid for", g.counted("summaries", "written")+other.counted("summaries", "written"), 1)
		Lacks(t, a.with("another key").send(other).read(), byAgent)
	})
}

func TestASummaryIsAskedForEvenIfNoTimeIsLeftToWait(t *testing.T) {
	s, g := start(t, Config{Summarizer: SummarizerAuto, Wait: time.Nanosecond})
	_, asked, release := s.stalled("chat")
	defer release()
	newAgent("chat", "key").add(Work("old", 4, 900)).talk(12).hurry(g)
	asked()
}

func TestClosingGivesUpASummaryThatIsBeingWritten(t *testing.T) {
	s, g := start(t, Config{Summarizer: SummarizerAuto, Wait: shortWait})
	model, asked, _ := s.stalled("chat")
	newAgent("chat", "key").add(Work("old", 4, 900)).talk(12).hurry(g)
	asked()
	g.Close()
	<-model.requests()[0].Context().Done()
	Equal(t, "failures", g.counted("summaries", ""), 0)
}

func TestTwoReplicasPayForOneSummary(t *testing.T) {
	s, first := start(t, auto)
	second := s.gateway(auto)
	model := s.agentsModel("responses", nil)
	a := newAgent("responses", "key")
	for cut := range 3 {
		got := a.talkUntilCut(first, second)
		Has(t, got.read(), byAgent)
		Equal(t, "requests", len(model.requests()), cut+1)
		mustBeSame(t, a.send(first).forwarded, got.forwarded)
		mustBeSame(t, a.send(second).forwarded, got.forwarded)
	}
}

func TestOfTwoReplicasThatPublishAtOnceOnlyOneAsks(t *testing.T) {
	s, first := start(t, auto)
	second := s.gateway(auto)
	model := s.agentsModel("chat", nil)
	a := newAgent("chat", "key").talk(11)
	for _, e := range []*cutter{a.exchange(first), a.exchange(second)} {
		e.startJob(t.Context(), e.request.Turns(), e.budget().EarlyGoal())
	}
	a.settle(first)
	a.settle(second)
	Equal(t, "requests", len(model.requests()), 1)
}

func TestAnotherCredentialWithTheSameHistoryNeverGetsTheSummary(t *testing.T) {
	t.Parallel()
	for name, isAhead := range map[string]bool{"it follows": false, "it is ahead": true} {
		t.Run(name, func(t *testing.T) {
			s, g := start(t, auto)
			s.agentsModel("chat", func(_ int, r received) (int, string) {
				return http.StatusOK, ReplyIn(
					"chat",
					"## Goal\nGo.\n## Done\nFor "+r.Header.Get("Authorization"),
					Stops,
					false,
				)
			})
			a := newAgent("chat", "mine")
			rig.Eventually(t, "a summary is written", func() bool {
				a.talk(1).send(g)
				return g.counted("summaries", "written") > 0
			})
			hasOwn := false
			for range 30 {
				a.talk(1)
				if isAhead {
					Lacks(t, a.with("theirs").send(g).read(), "For Bearer mine")
				}
				own := a.send(g).read()
				hasOwn = hasOwn || strings.Contains(own, "For Bearer mine")
				Lacks(t, own, "For Bearer theirs")
				Lacks(t, a.with("theirs").send(g).read(), "For Bearer mine")
			}
			Equal(t, "the caller got its own", hasOwn || isAhead, true)
		})
	}
}

func TestAJobThatStartsFromALateSummaryIsAsPrivateAsThat(t *testing.T) {
	s, g := start(t, Config{Summarizer: SummarizerAuto, Wait: shortWait})
	_, asked, release := s.stalled("chat")
	a := newAgent("chat", "key").add(Work("old", 4, 900)).talk(12)
	a.hurry(g)
	asked()
	// The summary comes after this request was read, and before its early job is published.
	e := a.add(Work("new", 3, 400)).exchange(g)
	release()
	a.settle(g)
	e.startJob(t.Context(), e.request.Turns(), e.budget().EarlyGoal())
	a.settle(g)

	other := a.with("theirs").exchange(g)
	for _, job := range other.jobs {
		result := g.fleet.await(t.Context(), "default", other.jobID(job), time.Now().Add(time.Minute))
		Lacks(t, string(result.Transcript), "WRITTEN-BY")
	}
}

func TestEachSummarizerModeAsksOnlyWhomItMay(t *testing.T) {
	t.Parallel()
	const key, login = "sk-ant-api03-x", "sk-ant-oat01-x"
	for _, c := range []struct {
		mode, credential string
		fleetHasModel    bool
		want             string
	}{
		{"auto", key, false, "agent"},
		{"auto", key, true, "fleet"},
		{"auto", login, false, ""},
		{"auto", login, true, "fleet"},
		{"agent", key, true, "agent"},
		{"agent", login, false, "agent"},
		{"fleet", key, true, "fleet"},
		{"fleet", key, false, ""},
		{"none", key, true, ""},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			fleets := NewLLM(t, nil)
			if c.fleetHasModel {
				fleets = s.summarizer(nil)
			} else {
				rig.Worker(t, s.broker, worker.Config{})
			}
			agents := s.agentsModel("anthropic", nil)
			g := s.gateway(Config{Summarizer: c.mode})
			a := newAgent("anthropic", c.credential)
			got := a.talkUntilCut(g)
			mustBeCut(t, got, a.body)
			Equal(t, "the agent's model was asked", len(agents.requests()) > 0, c.want == "agent")
			Equal(t, "its summary is used", strings.Contains(got.read(), byAgent), c.want == "agent")
			Equal(t, "the fleet's model was asked", len(fleets.Requests()) > 0, c.want == "fleet")
			Equal(t, "its summary is used", strings.Contains(got.read(), inSummary), c.want == "fleet")
			Equal(t, "summaries counted", g.counted("summaries", c.want) == 1, c.want != "")
		})
	}
}

func TestADryRunPaysForNoSummary(t *testing.T) {
	s, g := start(t, Config{Summarizer: SummarizerAgent, DryRun: true})
	model := s.agentsModel("chat", nil)
	a := newAgent("chat", "key")
	got := a.talkUntilCut(g)
	mustBeSame(t, got.forwarded, a.body)
	Equal(t, "requests", len(model.requests()), 0)
}

func TestASummaryShowsItsCostAndNeverItsCredentialOrText(t *testing.T) {
	s, g, finish := traced(t, auto)
	messages := s.watch(">")
	model := s.agentsModel("chat", func(n int, _ received) (int, string) {
		return http.StatusOK, ReplyIn("chat", byAgent, map[int]ReplyEnd{2: Refuses}[n], false)
	})
	a := newAgent("chat", "SECRET-bearer")
	a.path = pathOf("chat") + "?key=SECRET-query"
	a.talkUntilCut(g)
	a.talkUntilCut(g)
	Has(t, fmt.Sprint(model.requests()[0].URL, model.requests()[0].Header), "SECRET-bearer", "SECRET-query")

	Equal(t, "written", g.counted("summaries", "written"), 1)
	for kind, want := range map[string]int{"input": ReplyInput, "cache_read": ReplyCached, "output": ReplyOutput} {
		Equal(t, kind, g.counted("summary_tokens", kind), 2*want)
	}
	page := httptest.NewRecorder()
	g.Sessions.Page(false).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	for _, row := range []string{
		"Summaries<td>1, and 1 failed", "input tokens<td>10,000", "from the cache<td>8,000", "output tokens<td>140",
	} {
		Equal(t, row+" in the totals and the session", strings.Count(page.Body.String(), row), 2)
	}
	all := finish()
	spans := slices.DeleteFunc(slices.Clone(all), func(s tracetest.SpanStub) bool { return s.Name != "summary" })
	Equal(
		t,
		"outcomes",
		[2]codes.Code{spans[0].Status.Code, spans[1].Status.Code},
		[2]codes.Code{codes.Unset, codes.Error},
	)
	var attributes []string
	for _, attribute := range spans[0].Attributes {
		attributes = append(attributes, fmt.Sprint(attribute.Key, "=", attribute.Value.AsInterface()))
	}
	Has(t, strings.Join(attributes, " "), "extends_prompt=true", "cache_read.input_tokens=4000", "output_tokens=70")
	Lacks(t, fmt.Sprintf("%+v", all)+g.log.String()+page.Body.String(), "SECRET", "WRITTEN-BY")

	var published strings.Builder
	for _, message := range messages() {
		fmt.Fprintln(&published, message.Subject, message.Header, unpacked(t, message))
	}
	Has(t, published.String(), "-summary-", "WRITTEN-BY")
	Lacks(t, published.String(), "SECRET")
}

const asksToCompact = "Your task is to create a detailed summary of the conversation so far."

func TestTheAgentsOwnCompactorGetsTheWholeHistory(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, auto)
		model := s.agentsModel(format, nil)
		a := newAgent(format, "key").add(Work("a", 18, 400))
		cut := a.send(g)
		compactor := a.with("key").add(Say("Done."), User(asksToCompact))
		mustBeSame(t, compactor.send(g).forwarded, compactor.body)
		Equal(t, "summaries", len(model.requests()), 0)
		mustExtend(t, cut.forwarded, a.add(Say("Done."), User("The user cancelled that.")).send(g).forwarded)
	})
}

func TestACompactorsRequestThatIsTooLongGetsTheCut(t *testing.T) {
	t.Parallel()
	for path, last := range map[string]string{"/v1/responses": asksToCompact} {
		t.Run(path, func(t *testing.T) {
			s, g := start(t, auto)
			a := newAgent("responses", "key").add(Work("a", 18, 400))
			cut := a.send(g)
			a.path = path
			a.add(Say("Done."), User(last))
			s.upstream.answerWith(func(w http.ResponseWriter, r received) {
				if len(r.body) >= len(a.body) {
					write(w, http.StatusBadRequest, `{"error":{"code":"context_length_exceeded"}}`)
				}
			})
			got := a.send(g)
			Equal(t, "tries", len(got.attempts), 2)
			mustExtend(t, cut.forwarded, got.forwarded)
			Has(t, got.read(), last)
		})
	}
}

func TestACompactorsRequestThatOverflowsInItsStreamGetsACutWhenItIsRetried(t *testing.T) {
	s, g := start(t, auto)
	a := newAgent("responses", "key").add(Work("a", 18, 400), Say("Done."), User(asksToCompact))
	s.upstream.answerWith(func(w http.ResponseWriter, _ received) {
		write(w, http.StatusOK, `data: {"type":"response.output_text.delta","delta":"a"}`+"\n\n"+
			`data: {"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}`+"\n\n")
	})
	mustBeSame(t, a.send(g).forwarded, a.body)
	mustBeCut(t, a.send(g), a.body)
}
