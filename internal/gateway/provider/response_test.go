package provider

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// responseOf sets the headers that fit the body: gzip, or a stream of events.
func responseOf(status int, body string) *http.Response {
	header := http.Header{}
	if strings.HasPrefix(body, "\x1f\x8b") {
		header.Set("Content-Encoding", "gzip")
	}
	if strings.HasPrefix(body, "data:") {
		header.Set("Content-Type", "text/event-stream; charset=utf-8")
	}
	reader := iotest.HalfReader(strings.NewReader(body))
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(reader)}
}

func mustRelay(t *testing.T, body io.Reader, want string) {
	t.Helper()
	got, err := io.ReadAll(body)
	Must(t, err)
	Equal(t, "the body is whole", string(got) == want, true)
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, text)
	Must(t, err)
	Must(t, writer.Close())
	return packed.String()
}

func stream(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func TestUsageIsReportedOnceAndTheBodyIsUntouched(t *testing.T) {
	const chat = `{"usage":{"prompt_tokens":90,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":20}}}`
	const anthropic = `{"usage":{"input_tokens":10,"cache_read_input_tokens":60,"cache_creation_input_tokens":20}}`
	const responses = `{"usage":{"input_tokens":90,` +
		`"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":20}}}`
	const gemini = `{"usageMetadata": {"promptTokenCount": 90, "cachedContentTokenCount": 60}}`
	const earlier, later, none = `{"usage":{"prompt_tokens":1}}`, `{"usage":{"input_tokens":999}}`, `{"usage":null}`
	filler := JSON(strings.Repeat("word ", 100_000))
	whole := Usage{Prompt: 90, CacheRead: 60, CacheWrite: 20}
	for name, c := range map[string]struct {
		format transcript.Format
		body   string
		want   Usage
	}{
		"Chat":                        {transcript.Chat, chat, whole},
		"Responses":                   {transcript.Responses, responses, whole},
		"Anthropic's counts add up":   {transcript.Anthropic, anthropic, whole},
		"Anthropic's first report":    {transcript.Anthropic, stream(anthropic, later), whole},
		"Gemini":                      {transcript.Gemini, gemini, Usage{Prompt: 90, CacheRead: 60}},
		"the others' last report":     {transcript.Chat, stream(earlier, chat, none), whole},
		"at the start of a long body": {transcript.Anthropic, stream(anthropic, filler), whole},
		"at the end of a long body":   {transcript.Chat, stream(filler, chat), whole},
		"compressed":                  {transcript.Chat, gzipped(t, stream(filler, chat)), whole},

		"none":                     {format: transcript.Chat, body: stream(none)},
		"in the model's own words": {format: transcript.Chat, body: JSON(Object("content", chat))},
		"cut off":                  {format: transcript.Chat, body: `{"usage":{"prompt_tokens":9`},
		"negative":                 {format: transcript.Chat, body: `{"usage":{"prompt_tokens":-9}}`},
	} {
		t.Run(name, func(t *testing.T) {
			var got Usage
			response := responseOf(http.StatusOK, c.body)
			WatchUsage(response, c.format, func(usage Usage) {
				Equal(t, "a report is the first, and not empty", got == Usage{} && usage != Usage{}, true)
				got = usage
			})
			mustRelay(t, response.Body, c.body)
			Must(t, response.Body.Close())
			Equal(t, "usage", got, c.want)
		})
	}
}

const created = `{"type":"response.created"}`

func TestWhichResponsesAreOverflows(t *testing.T) {
	const failed = `{"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}`
	const delta = `{"type":"response.output_text.delta","delta":"context_length_exceeded"}`
	for name, c := range map[string]struct {
		status int
		body   string
		want   bool
	}{
		"a refusal of tokens":       {400, "prompt is too long", true},
		"the same, compressed":      {400, gzipped(t, strings.Repeat("prompt is too long ", 50)), true},
		"a refusal of bytes":        {413, "", true},
		"another error":             {400, "no such model", false},
		"a rate limit":              {429, "reduce the length, or wait", false},
		"an answer with such words": {200, "prompt is too long", false},
		"a stream that fails":       {200, stream(created, `{"type":"response.in_progress"}`, failed), true},
		"after a comment":           {200, stream(created) + ": ping\r\n\r\n" + stream(failed), true},
		"for another cause":         {200, stream(created, `{"type":"error","code":"server_error"}`), false},
		"once it has said anything": {200, stream(created, delta, failed), false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				response := responseOf(c.status, c.body)
				defer response.Body.Close()
				Equal(t, "overflow", IsOverflow(response, transcript.Responses), c.want)
				mustRelay(t, response.Body, c.body)
			})
		})
	}
}

func TestASilentStreamIsHeldForASecondAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		later, writer := io.Pipe()
		response := responseOf(http.StatusOK, stream(created))
		response.Body = io.NopCloser(io.MultiReader(response.Body, later))
		defer response.Body.Close()
		started := time.Now()
		Equal(t, "overflow", IsOverflow(response, transcript.Responses), false)
		Equal(t, "held for", time.Since(started), time.Second)
		_, err := io.WriteString(writer, "the rest")
		Must(t, err)
		Must(t, writer.Close())
		mustRelay(t, response.Body, stream(created)+"the rest")
	})
}

func TestErrorsHaveTheVendorsForm(t *testing.T) {
	const message = `"message":"compactd gateway: \"busy\""`
	for vendor, want := range map[Vendor]string{
		OpenAI:    `{"error":{"code":"",` + message + `,"type":"api_error"}}`,
		Anthropic: `{"error":{` + message + `,"type":"api_error"},"type":"error"}`,
		Gemini:    `{"error":{"code":503,` + message + `,"status":"UNAVAILABLE"}}`,
	} {
		w := httptest.NewRecorder()
		vendor.WriteError(w, http.StatusServiceUnavailable, `"busy"`)
		Equal(t, "status", w.Code, http.StatusServiceUnavailable)
		Equal(t, string(vendor), w.Body.String(), want+"\n")
	}
}

func TestAnOverflowHasTheWordsThatTheVendorsAgentsLookFor(t *testing.T) {
	for vendor, words := range map[Vendor]string{
		OpenAI:    `"code":"context_length_exceeded"`,
		Anthropic: `"message":"prompt is too long`,
		Gemini:    "exceeds the maximum number of tokens allowed",
	} {
		w := httptest.NewRecorder()
		vendor.WriteOverflow(w, "the cause")
		Equal(t, "status", w.Code, http.StatusBadRequest)
		Has(t, w.Body.String(), words, "the cause")
	}
}

func TestOnlyReadableEncodingsAreOffered(t *testing.T) {
	for accepted, want := range map[string]string{
		"gzip, deflate, br, zstd": "gzip, zstd",
		"br;q=1,GZIP;q=0.5":       "GZIP;q=0.5",
		"br":                      "identity",
		"*":                       "identity",
	} {
		Equal(t, accepted, ReadableEncodings(accepted), want)
	}
}
