package gateway

// Each test here is a way in which other compacting proxies have failed.

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/llm"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestConversationsThatOpenAlikeAndShareASessionIDKeepTheirOwnState(t *testing.T) {
	_, g := start(t, Config{})
	send := func(body []byte) reply { return g.post(pathOf("chat"), body, "X-Session-Id", "shared") }
	// They differ in one word, in the middle of the prefix.
	script := func(city string) []byte {
		return Render("chat", User("Go."), Work("a", 3, 400), Say("Where?"), User("To "+city+"."), Work("b", 15, 400))
	}
	first := send(script("Lisbon"))
	second := send(script("Oslo"))
	Equal(t, "the second's status", second.status(), "compacted")
	Has(t, string(second.forwarded), "Oslo")
	Lacks(t, string(second.forwarded), "Lisbon")
	mustExtend(t, first.forwarded, send(grow("chat", script("Lisbon"), "n", 1, work)).forwarded)

	rewound := Render("chat", User("Go."), Work("a", 3, 400))
	mustBeSame(t, send(rewound).forwarded, rewound)
}

func TestNothingToCompactForwardsTheSameBytes(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		_, g := start(t, Config{})
		var spaced bytes.Buffer
		Must(t, json.Indent(&spaced, replace(short(format), "Go.", `G\u006f <é> \/`), " ", "\t"))
		body := []byte("\n " + spaced.String() + "\r\n")
		mustBeSame(t, g.ask(format, body, "unchanged").forwarded, body)
	})
}

func TestCacheMarksComeFromTheCurrentRequestAndKeepTheirLifetime(t *testing.T) {
	_, g := start(t, Config{})
	const hour, minutes = `"cache_control":{"type":"ephemeral","ttl":"1h"},`, `"cache_control":{"type":"ephemeral"},`
	mark := func(body []byte, id, mark string) []byte {
		return replace(body, `"tool_use_id":"`+id+`"`, mark+`"tool_use_id":"`+id+`"`)
	}
	marks := regexp.MustCompile(`"cache_control":\{[^}]*\}`)
	body := grow("anthropic", long("anthropic"), "first", 1, work)
	previous := "first0x0_0"
	g.ask("anthropic", mark(mark(body, "c17_0", minutes), previous, minutes), "compacted")
	for i := range 4 {
		tag := fmt.Sprint("n", i)
		body = Continue("anthropic", body, tag, Tool("bash", "ok", "command", "true"))
		got := g.ask("anthropic", mark(mark(body, previous, hour), tag+"0_0", minutes), "extended")
		Equal(t, "the marks", strings.Join(marks.FindAllString(string(got.forwarded), -1), ",")+",", hour+minutes)
		previous = tag + "0_0"
	}
	Lacks(t, string(g.ask("anthropic", body, "extended").forwarded), "cache_control")
}

func TestACompactorThatTimesOutNeverBringsBackTheLongForm(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	stopWorker := rig.Worker(t, s.broker, worker.Config{})
	body := long("chat")
	last := s.gateway(Config{}).ask("chat", body, "compacted")
	stopWorker()
	g := s.gateway(Config{Wait: shortWait})
	for i := range 14 {
		body = grow("chat", body, fmt.Sprint("n", i), 1, work)
		got := g.ask("chat", body, "extended", "compacted")
		mustBeCut(t, got, body)
		if got.status() == "extended" {
			mustExtend(t, last.forwarded, got.forwarded)
		}
		last = got
	}
	Equal(t, "the gateway cut by itself", g.counted("compactions", "gateway") > 0, true)
}

func TestASummaryThatTakesMinutesOutlivesTheAgentAndARetryJoinsIt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	model, asked, release := s.stalledSummarizer()
	jobs := s.watch(jobSubjects)
	first := s.gateway(Config{})
	body := talkative("chat")
	ctx, leave := context.WithCancel(t.Context())
	go func() {
		<-asked
		leave()
	}()
	if response, err := first.server.Client().Do(first.request(ctx, pathOf("chat"), body)); err == nil {
		_ = response.Body.Close()
		t.Fatal("the request did not wait for its summary")
	}
	first.idle()
	release()

	got := s.gateway(Config{}).ask("chat", body, "compacted")
	Has(t, string(got.forwarded), inSummary)
	Equal(t, "jobs", len(jobs()), 1)
	Equal(t, "summaries", len(model.Requests()), 1)
}

func TestAFailedCompactionNeverFailsTheRequest(t *testing.T) {
	_, g := start(t, Config{})
	for _, body := range [][]byte{
		Render("chat", User(Prose("one message", 2*threshold))),
		Render("chat", System(Prose("rules", 2*threshold)), User("Go."), Work("a", 2, 50)),
	} {
		for range 2 {
			got := g.ask("chat", body, "unchanged")
			mustBeSame(t, got.forwarded, body)
			Equal(t, "the answer", got.text, `{"ok":true}`)
		}
	}
}

const tooLong = `{"error":{"type":"invalid_request_error","message":"prompt is too long: 9 tokens > 8 maximum"}}`

func refuseAbove(mostBytes, status int, refusal string) func(http.ResponseWriter, received) {
	return func(w http.ResponseWriter, r received) {
		if len(r.body) > mostBytes {
			w.Header().Set("Request-Id", "from-the-provider")
			write(w, status, refusal)
		}
	}
}

func TestWhenTheProviderSaysTooLongTheGatewayCutsDeeperAndRetries(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, Config{Threshold: 100_000})
		body := long(format)
		s.upstream.answerWith(refuseAbove(len(body)*3/4, http.StatusBadRequest, tooLong))
		got := g.ask(format, body, "compacted")
		Equal(t, "attempts", len(got.attempts), 2)
		Equal(t, "overflows", g.counted("overflows", ""), 1)

		next := s.gateway(Config{Threshold: 100_000}).ask(format, grow(format, body, "n", 1, work), "extended")
		Equal(t, "attempts of the next request", len(next.attempts), 1)
		mustExtend(t, got.forwarded, next.forwarded)
	})
}

func TestWhenTheProviderKeepsSayingTooLongItsOwnErrorIsRelayed(t *testing.T) {
	s, g := start(t, Config{})
	s.upstream.answerWith(refuseAbove(0, http.StatusBadRequest, tooLong))
	got := g.post(pathOf("anthropic"), long("anthropic"))
	Equal(t, "code", got.code, http.StatusBadRequest)
	Equal(t, "error", got.text, tooLong)
	Equal(t, "the provider's header", got.header.Get("Request-Id"), "from-the-provider")
	if n := len(got.attempts); n < 2 || n > 4 {
		t.Fatalf("%d attempts, want 2 to 4", n)
	}
	for i, attempt := range got.attempts[1:] {
		Equal(t, "each attempt is shorter", len(attempt.body) < len(got.attempts[i].body), true)
	}

	// Cuts that did not help are not kept.
	s.upstream.answerWith(func(http.ResponseWriter, received) {})
	mustBeSame(t, g.ask("anthropic", long("anthropic"), "compacted").forwarded, got.attempts[0].body)
}

func TestCountTokensSwapsThePrefixAndStartsNoJob(t *testing.T) {
	t.Parallel()
	const gemini = "/v1beta/models/test-model:countTokens"
	for name, c := range map[string]struct{ format, path, wrapping string }{
		"anthropic":      {"anthropic", "/v1/messages/count_tokens?beta=true", "%s"},
		"responses":      {"responses", "/v1/responses/input_tokens", "%s"},
		"gemini":         {"gemini", gemini, "%s"},
		"gemini, nested": {"gemini", gemini, `{"generateContentRequest":%s}`},
	} {
		t.Run(name, func(t *testing.T) {
			s, g := start(t, Config{})
			jobs := s.watch(jobSubjects)
			body := long(c.format)
			wrapped := fmt.Appendf(nil, c.wrapping, body)
			mustBeSame(t, g.post(c.path, wrapped).forwarded, wrapped)
			Equal(t, "jobs", len(jobs()), 0)

			cut := g.ask(c.format, body, "compacted")
			mustBeSame(t, g.post(c.path, wrapped).forwarded, fmt.Appendf(nil, c.wrapping, cut.forwarded))
			g.post(c.path, fmt.Appendf(nil, c.wrapping, grow(c.format, body, "n", 15, work)))
			Equal(t, "jobs after one cut", len(jobs()), 1)
			Equal(t, "requests on the page", g.Sessions.Totals().Requests, 1)
		})
	}
}

func TestARequestThatPassesThroughTwiceIsCompactedOnce(t *testing.T) {
	s, inner := start(t, Config{Threshold: 500})
	outer := s.gateway(Config{Upstreams: allAt(parseURL(t, inner.server.URL))})
	body := long("chat")
	mustBeCut(t, outer.ask("chat", body, "compacted"), body)
	Equal(t, "bypassed by the inner gateway", inner.counted("requests", "bypassed"), 1)
	Equal(t, "its cuts", inner.counted("compactions", ""), 0)

	got := outer.post(pathOf("chat"), body, "Compactd-Bypass", "1")
	Equal(t, "status", got.status(), "bypassed")
	mustBeSame(t, got.forwarded, body)
	Equal(t, "status", outer.post(pathOf("chat"), body, "Compactd-Bypass", "false").status(), "extended")
}

func TestARequestThatComesBackToItsGatewayDoesNotLoop(t *testing.T) {
	_, g := start(t, Config{})
	g.config.Upstreams = allAt(parseURL(t, g.server.URL))
	got := g.post(pathOf("chat"), short("chat"))
	Equal(t, "code", got.code, http.StatusLoopDetected)
	Has(t, got.text, "leads back to this gateway")
}

func TestSignedThinkingFromBeforeTheCutIsStrippedEveryTimeAndLaterThinkingIsKept(t *testing.T) {
	_, g := start(t, Config{})
	thoughtful := func(tag string) []Step { return Script(work(tag)[0].Thinking("THOUGHT-" + tag)) }
	body := Render("anthropic", User("Go."))
	// These are the rounds since the last cut, which include none of those before it.
	var signedSinceCut []string
	for i := range 30 {
		tag := fmt.Sprint("r", i, "-")
		body = Continue("anthropic", body, tag, thoughtful(tag))
		signedSinceCut = append(signedSinceCut, "THOUGHT-"+tag)
		got := g.ask("anthropic", body)
		if got.status() == "compacted" {
			signedSinceCut = nil
		}
		Equal(t, "thinking", Read(got.forwarded).Text("reasoning"), strings.Join(signedSinceCut, "\n"))
	}
	Equal(t, "there were cuts", g.counted("compactions", "") > 1, true)
}

func TestResponseStreamsAreRelayedByteForByteAsTheyArrive(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, Config{})
		chunks := []string{
			"event: a\r\ndata: {\"x\": 1}\r\n\r\n",
			": ping\n\ndata: {\"half",
			"\":\"\xc3",
			"\xa9\"}\n\n\xff",
		}
		seen := make(chan struct{}, len(chunks))
		s.upstream.answerWith(func(w http.ResponseWriter, r received) {
			w.Header().Set("Content-Type", "text/event-stream")
			for _, chunk := range chunks {
				_, _ = io.WriteString(w, chunk)
				w.(http.Flusher).Flush()
				select {
				case <-seen:
				case <-r.Context().Done():
				}
			}
		})
		response, err := g.server.Client().Do(g.request(rig.Context(t), pathOf(format), long(format)))
		Must(t, err)
		defer response.Body.Close()
		for _, chunk := range chunks {
			got := make([]byte, len(chunk))
			_, err := io.ReadFull(response.Body, got)
			Must(t, err)
			Equal(t, "chunk", string(got), chunk)
			seen <- struct{}{}
		}
		rest, err := io.ReadAll(response.Body)
		Must(t, err)
		Equal(t, "what follows", string(rest), "")
	})
}

func TestAHiddenHistoryOverTheBodyLimitIsRefusedInTheProvidersOverflowForm(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		const limit = 1 << 20
		_, g := start(t, Config{MaxBodyBytes: limit})
		atLimit := append(short(format), bytes.Repeat([]byte(" "), limit-len(short(format)))...)
		g.ask(format, atLimit, "unchanged")
		for _, length := range []int64{limit + 1, -1} {
			request := g.request(t.Context(), pathOf(format), append(atLimit, ' '))
			request.ContentLength = length
			got := g.do(request)
			Equal(t, "code", got.code, http.StatusBadRequest)
			Equal(t, "it reads as an overflow", llm.RefusesLength(got.code, []byte(got.text)), true)
			Has(t, got.text, "limit of 1 MiB")
			Equal(t, "attempts", len(got.attempts), 0)
		}
	})
}

func TestTheRefusalReachesAClientThatSendsEverythingBeforeItReads(t *testing.T) {
	_, g := start(t, Config{MaxBodyBytes: 1 << 20})
	// This is more than the sockets' buffers hold.
	body := make([]byte, 32<<20)
	for _, length := range []int64{int64(len(body)), -1} {
		request := g.request(t.Context(), pathOf("anthropic"), body)
		request.ContentLength = length
		conn := g.dial()
		Must(t, request.Write(conn))
		Equal(t, "code", g.codeFrom(conn), http.StatusBadRequest)
	}
}

func screenshots(format string, n int) []byte {
	body := Render(format, User("Go."))
	for i := range n {
		image := fmt.Sprintf("Shot%04d", i) + strings.Repeat("QUJD", 10_000)
		call := Call{Tool: "screenshot", Args: "{}", Result: fmt.Sprint("screen ", i), Image: image}
		body = Continue(format, body, fmt.Sprint("s", i, "x"), Do(call))
	}
	return body
}

func TestScreenshotsThatPileUpLeaveOldestFirstUnderTheTokenThreshold(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		const limit = 300_000
		_, g := start(t, Config{Threshold: 1_000_000, MaxUpstreamBytes: limit})
		got := g.ask(format, screenshots(format, 8), "compacted")
		Equal(t, "within the limit", len(got.forwarded) <= limit, true)
		Has(t, string(got.forwarded), "Shot0007", "Shot0006", "screen 0")
		Lacks(t, string(got.forwarded), "Shot0000")
		Equal(t, "cuts of images", g.counted("compactions", "images"), 1)
		mustExtend(t, got.forwarded, g.ask(format, screenshots(format, 9), "extended").forwarded)
	})
}

func TestAStubCitesTheArchiveOnlyIfTheAgentCanReadIt(t *testing.T) {
	_, g := start(t, Config{Options: client.Options{Archive: true}})
	declare := func(opening, tool string) []byte {
		function := Object(
			"name",
			tool,
			"description",
			"Not compactd_recall itself.",
			"parameters",
			Object("required", []string{"ref"}),
		)
		return with(
			replace(long("chat"), "Go.", opening),
			"tools",
			[]any{Object("type", "function", "function", function)},
		)
	}
	Lacks(t, Read(g.ask("chat", declare("Go.", "bash"), "compacted").forwarded).Text(), "## Archive")
	declared := declare("Start.", "mcp__archive__compactd_recall")
	Has(t, Read(g.ask("chat", declared, "compacted").forwarded).Text(), "## Archive")
	// The same conversation, resumed without the tool.
	Lacks(t, Read(g.ask("chat", declare("Start.", "bash")).forwarded).Text(), "## Archive")
}

func launchSkill(then string) Step {
	return Do(Call{Tool: "Skill", Args: `{"skill":"doc"}`, Result: "Launching skill: doc", Then: then})
}

func TestWhatTheAgentReloadsIsPutBackTheSameWayOnEveryLaterRequest(t *testing.T) {
	const lastLine = "THE-LAST-LINE"
	text := Prose("doc", 500) + " the middle " + Prose("more", 500) + "\n" + lastLine
	read := func(result string) Step { return Tool("Read", result, "file_path", "/src/notes.txt") }
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, Config{})
		other := s.gateway(Config{})
		for notice, load := range map[string]func(string) Step{
			"Skill /doc is already loaded above.": launchSkill,
			"File unchanged since last read.":     read,
		} {
			body := Render(
				format,
				User("Go."),
				load(text),
				Work("a", 2, 50),
				Say("Done."),
				User("Next."),
				Work("b", 18, 400),
			)
			cut := g.ask(format, body, "compacted")
			Lacks(t, Read(cut.forwarded).Text(), text)

			body = Continue(format, body, "again", load(notice))
			back := g.ask(format, body, "extended")
			mustExtend(t, cut.forwarded, back.forwarded)
			mustBeCut(t, back, body)
			Has(t, Read(back.forwarded).Text(), text)
			Lacks(t, string(back.forwarded), notice)
			Equal(t, "the estimate includes it", back.after() > cut.after()+900, true)

			// Now the text is there, so the agent's own notice is true.
			later := other.ask(format, Continue(format, body, "third", load(notice)), "extended")
			mustExtend(t, back.forwarded, later.forwarded)
			Equal(t, "copies", strings.Count(Read(later.forwarded).Text(), text), 1)
		}
		Equal(t, "put back", g.counted("put_back", ""), 2)
		Equal(t, "put back by the other replica", other.counted("put_back", ""), 0)
	})
}

func TestSavingsAreTheProvidersUsageWithCacheReadsAndWritesApart(t *testing.T) {
	s, g := start(t, Config{})
	s.upstream.answerWith(func(w http.ResponseWriter, _ received) {
		write(w, http.StatusOK,
			`{"usage":{"input_tokens":11,"cache_read_input_tokens":700,"cache_creation_input_tokens":2300}}`)
	})
	g.ask("anthropic", long("anthropic"), "compacted")
	Equal(t, "totals", g.Sessions.Totals().Reported, provider.Usage{Prompt: 3011, CacheRead: 700, CacheWrite: 2300})
	for kind, want := range map[string]int{"prompt": 3011, "cache_read": 700, "cache_write": 2300} {
		Equal(t, kind, g.counted("reported_tokens", kind), want)
	}
}
