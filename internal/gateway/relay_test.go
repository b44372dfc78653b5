package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway/provider"
	. "github.com/compactd/compactd/internal/testkit"
)

// answerOf is a provider's answer that reports a prompt of so many tokens.
func answerOf(format string, streamed bool, tokens int) string {
	forms := map[string][2]string{
		"chat": {
			`{"choices":[],"usage":{"prompt_tokens":%d}}`,
			"data: {\"usage\":null}\n\ndata: {\"choices\":[],\"usage\":{\"prompt_tokens\":%d}}\n\ndata: [DONE]\n\n",
		},
		"anthropic": {
			`{"content":[],"usage":{"input_tokens":%d}}`,
			"event: message_start\ndata: {\"message\":{\"usage\":{\"input_tokens\":%d}}}\n\n" +
				"event: message_delta\ndata: {\"usage\":{\"output_tokens\":5}}\n\n",
		},
		"responses": {
			`{"output":[],"usage":{"input_tokens":%d}}`,
			"data: {\"type\":\"response.created\",\"response\":{\"usage\":null}}\n\n" +
				"data: {\"type\":\"response.completed\",\"response\":{\"usage\":{\"input_tokens\":%d}}}\n\n",
		},
		"converse": {`{"usage":{"inputTokens":%d}}`, "data: {\"usage\":{\"inputTokens\":%d}}\n"},
		"gemini": {
			"{\n  \"usageMetadata\": {\n    \"promptTokenCount\": %d\n  }\n}",
			"data: {\"candidates\":[]}\r\n\r\ndata: {\"usageMetadata\": {\"promptTokenCount\": %d}}\r\n\r\n",
		},
	}[format]
	if streamed {
		return fmt.Sprintf(forms[1], tokens)
	}
	return fmt.Sprintf(forms[0], tokens)
}

func TestEachFormatIsCompactedStreamedOrNot(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		s, g := start(t, Config{})
		for i, streamed := range []bool{false, true} {
			answer := answerOf(format, streamed, 2500)
			path := pathOf(format)
			contentType := "application/json"
			if streamed {
				path = strings.Replace(path, ":generateContent", ":streamGenerateContent?alt=sse", 1)
				contentType = "text/event-stream"
			}
			s.upstream.answerWith(func(w http.ResponseWriter, _ received) {
				w.Header().Set("Content-Type", contentType)
				write(w, http.StatusOK, answer)
			})
			task := fmt.Sprint("Task ", i)
			body := with(replace(long(format), "Go.", task), "stream", streamed)
			got := g.post(path, body)
			Equal(t, "status", got.status(), "compacted")
			Equal(t, "answer", got.text, answer)
			Equal(t, "path", got.attempts[0].RequestURI, path)
			Equal(t, "it was over before", got.count("Compactd-Tokens-Before") > threshold, true)
			Equal(t, "system prompt", Read(got.forwarded).Text("system"), "Be brief.")
			Has(t, string(got.forwarded), task, fmt.Sprint(`"stream":`, streamed), "test-model")
			mustBeCut(t, got, body)
		}
		Equal(t, "reported tokens", g.counted("reported_tokens", "prompt"), 5000)
		Equal(t, "cuts by the fleet", g.counted("compactions", "job"), 2)
	})
}

func TestWhatCannotBeReadIsForwardedByteForByte(t *testing.T) {
	_, g := start(t, Config{})
	over := long("responses")
	for name, c := range map[string]struct {
		body     []byte
		encoding string
	}{
		"empty":               {},
		"not JSON":            {body: []byte("hello \xff")},
		"cut off":             {body: over[:len(over)-9]},
		"no messages":         {body: []byte(`{"model":"m","input":[]}`)},
		"only a system row":   {body: []byte(`{"input":[{"role":"system","content":"Hi."}]}`)},
		"held by the server":  {body: with(over, "previous_response_id", "resp_1")},
		"an unknown encoding": {over, "br"},
		"not really gzip":     {over, "gzip"},
		"gzip, cut off":       {compress(t, "gzip", over)[:500], "gzip"},
		"zstd, cut off":       {compress(t, "zstd", over)[:500], "zstd"},
	} {
		got := g.post(pathOf("responses"), c.body, "Content-Encoding", c.encoding)
		Equal(t, name, got.status(), "unreadable")
		Equal(t, name+": encoding", got.attempts[0].Header.Get("Content-Encoding"), c.encoding)
		mustBeSame(t, got.forwarded, c.body)
	}
}

func TestOddMessagesNeverFailARequest(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		_, g := start(t, Config{})
		list := map[string]string{
			"chat":      "messages",
			"anthropic": "messages",
			"responses": "input",
			"gemini":    "contents",
		}
		for _, odd := range []string{
			`{"role":"user","content":[]}`, `{"role":"assistant","content":null}`, `{"role":"model","parts":[]}`,
			`{"role":"user"}`, `{"role":"system","content":"Late."}`, `{"type":"new_kind"}`, `{}`, `null`, `7`,
		} {
			rows := strings.Join(rowsOf(t, Render(format, User("Go."), Work("a", 18, 400))), ",")
			for _, messages := range []string{odd, odd + "," + rows, rows + "," + odd} {
				got := g.ask(format, fmt.Appendf(nil, `{%q:[%s]}`, list[format], messages))
				Equal(t, "attempts", len(got.attempts), 1)
			}
		}
	})
}

func TestACompressedBodyStaysAsItIsUntilItIsCut(t *testing.T) {
	_, g := start(t, Config{})
	for encoding, format := range map[string]string{"gzip": "chat", "zstd": "responses"} {
		packed := compress(t, encoding, short(format))
		got := g.post(pathOf(format), packed, "Content-Encoding", encoding)
		Equal(t, "status", got.status(), "unchanged")
		Equal(t, "encoding", got.attempts[0].Header.Get("Content-Encoding"), encoding)
		mustBeSame(t, got.forwarded, packed)

		got = g.post(pathOf(format), compress(t, encoding, long(format)), "Content-Encoding", encoding)
		Equal(t, "encoding of a cut", got.attempts[0].Header.Get("Content-Encoding"), "")
		mustBeCut(t, got, long(format))
	}
}

func TestACompressedAnswerIsRelayedAsItIsAndItsUsageIsRead(t *testing.T) {
	s, g := start(t, Config{})
	packed := string(compress(t, "gzip", []byte(answerOf("chat", false, 900))))
	s.upstream.answerWith(func(w http.ResponseWriter, _ received) {
		w.Header().Set("Content-Encoding", "gzip")
		write(w, http.StatusOK, packed)
	})
	got := g.post(pathOf("chat"), short("chat"), "Accept-Encoding", "br, gzip")
	Equal(t, "offered", got.attempts[0].Header.Get("Accept-Encoding"), "gzip")
	Equal(t, "answer", got.text, packed)
	Equal(t, "reported", g.counted("reported_tokens", "prompt"), 900)
}

func TestOtherRequestsPassThroughToTheirVendor(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	upstreams := provider.Upstreams{}
	for vendor := range allAt(nil) {
		upstreams[vendor] = parseURL(t, s.upstream.url.String()+"/"+strings.ToLower(vendor.Name))
	}
	g := s.gateway(Config{Upstreams: upstreams})
	for header, vendor := range map[string]string{
		"Authorization": "openai", "X-Api-Key": "anthropic", "X-Goog-Api-Key": "gemini",
	} {
		got := g.post("/v1/files/a%2Fb?x=1;y=%zz", long("chat"), header, "key")
		Equal(t, "status", got.status(), "passed")
		Equal(t, "path", got.attempts[0].RequestURI, "/"+vendor+"/v1/files/a%2Fb?x=1;y=%zz")
		mustBeSame(t, got.forwarded, long("chat"))
	}
}

func TestHeadersAreRelayedExceptTheGatewaysOwn(t *testing.T) {
	_, g := start(t, Config{Access: Access{AllowThreshold: true, AllowTenant: true}})
	theirs := []string{"Authorization", "Bearer k", "Anthropic-Beta", "a,b", "X-Forwarded-For", "x", "User-Agent", "me"}
	ours := []string{"Compactd-Token", "t", "Compactd-Bypass", "0", "Compactd-Session", "s", "Compactd-Tenant", "acme"}
	got := g.post(pathOf("anthropic"), long("anthropic"), append(theirs, ours...)...)
	Equal(t, "status", got.status(), "compacted")
	for i := 0; i < len(theirs); i += 2 {
		Equal(t, theirs[i], got.attempts[0].Header.Get(theirs[i]), theirs[i+1])
		Equal(t, ours[i], got.attempts[0].Header.Get(ours[i]), "")
	}
	Equal(t, "host", got.attempts[0].Host, g.upstream.url.Host)
	Equal(t, "label", g.Sessions.Recent(1)[0].Last().Label, "s")

	got = g.post(pathOf("chat"), long("chat"), "Compactd-Threshold", "50000")
	Equal(t, "status under a higher threshold", got.status(), "unchanged")
	Equal(t, "tokens", got.after(), got.count("Compactd-Tokens-Before"))
}

func TestOtherErrorsAreRelayedWithNoRetry(t *testing.T) {
	s, g := start(t, Config{})
	for _, status := range []int{401, 429, 500, 529} {
		s.upstream.answerWith(refuseAbove(0, status, `{"error":"no"}`))
		got := g.post(pathOf("chat"), long("chat"))
		Equal(t, "code", got.code, status)
		Equal(t, "error", got.text, `{"error":"no"}`)
		Equal(t, "attempts", len(got.attempts), 1)
	}
}

func TestAnOverflowInsideAResponsesStreamIsMendedBeforeAnyByteIsRelayed(t *testing.T) {
	s, g := start(t, Config{Threshold: 100_000})
	body := long("responses")
	const failure = "event: response.created\ndata: {\"type\":\"response.created\"}\n\n" +
		`data: {"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}` + "\n\n"
	answer := answerOf("responses", true, 3000)
	s.upstream.answerWith(func(w http.ResponseWriter, r received) {
		w.Header().Set("Content-Type", "text/event-stream")
		if len(r.body) >= len(body) {
			write(w, http.StatusOK, failure)
		} else {
			write(w, http.StatusOK, answer)
		}
	})
	got := g.ask("responses", body, "compacted")
	Equal(t, "answer", got.text, answer)
	Equal(t, "attempts", len(got.attempts), 2)

	uncuttable := Render("responses", User(Prose("one message", 9000)))
	Equal(t, "the provider's own failure", g.ask("responses", uncuttable).text, failure)
}

func TestARefusalOfBytesRemovesImagesAndIsRemembered(t *testing.T) {
	s, g := start(t, Config{Threshold: 1_000_000})
	s.upstream.answerWith(refuseAbove(300_000, http.StatusRequestEntityTooLarge, "<html>413</html>"))
	Equal(t, "attempts", len(g.ask("anthropic", screenshots("anthropic", 8), "compacted").attempts), 2)
	Equal(t, "later attempts", len(g.ask("anthropic", screenshots("anthropic", 16), "compacted").attempts), 1)
}

func TestADryRunForwardsEverythingUnchangedAndReportsWhatWouldBeSaved(t *testing.T) {
	s, g := start(t, Config{DryRun: true})
	jobs := s.watch(jobSubjects)
	body := long("chat")
	for _, status := range []string{"compacted", "extended"} {
		got := g.ask("chat", body, status)
		mustBeSame(t, got.forwarded, body)
		Equal(t, "header", got.header.Get("Compactd-Dry-Run"), "true")
		Equal(t, "it would fit", got.after() < threshold && got.count("Compactd-Tokens-Before") > threshold, true)
		body = grow("chat", body, status, 1, work)
	}
	Equal(t, "jobs", len(jobs()), 0)
	Equal(t, "a saving", g.Sessions.Totals().Forwarded < g.Sessions.Totals().Original, true)
	s.gateway(Config{}).ask("chat", body, "compacted") // a real gateway does not use a dry run's cut

	s.upstream.answerWith(refuseAbove(0, http.StatusBadRequest, tooLong))
	Equal(t, "attempts on an overflow", len(g.post(pathOf("chat"), body).attempts), 1)
}
