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

// responseOf sets the headers that fit the body. A stream has no Content-Type, as some providers send it.
func responseOf(status int, body string) *http.Response {
	header := http.Header{}
	if strings.HasPrefix(body, "\x1f\x8b") {
		header.Set("Content-Encoding", "gzip")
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
	whole := Usage{Prompt: 90, CacheRead: 60, CacheWrite: 20, AsSent: 90}
	summed := Usage{Prompt: 90, CacheRead: 60, CacheWrite: 20}
	const searched = `{"type":"server_tool_use"}`
	for name, c := range map[string]struct {
		format transcript.Format
		body   string
		want   Usage
	}{
		"Chat":                            {transcript.Chat, chat, whole},
		"Responses":                       {transcript.Responses, responses, whole},
		"Anthropic's counts add up":       {transcript.Anthropic, anthropic, whole},
		"Anthropic's first report":        {transcript.Anthropic, stream(anthropic, later), whole},
		"Gemini":                          {transcript.Gemini, gemini, Usage{Prompt: 90, CacheRead: 60, AsSent: 90}},
		"the others' last report":         {transcript.Chat, stream(earlier, chat, none), whole},
		"at the start of a long body":     {transcript.Anthropic, stream(anthropic, filler), whole},
		"at the end of a long body":       {transcript.Chat, stream(filler, chat), whole},
		"compressed":                      {transcript.Chat, gzipped(t, stream(filler, chat)), whole},
		"a search after the first report": {transcript.Anthropic, stream(anthropic, searched, later), whole},
		"a reply that searched": {
			transcript.Anthropic, `{"content":[` + searched + "]," + anthropic[1:], summed,
		},
		"a hosted tool": {
			transcript.Responses, stream(`{"type":"web_search_call"}`, responses), summed,
		},
		"the first pass": {
			transcript.Anthropic,
			`{"usage":{"input_tokens":90,"iterations":[{"type":"compaction","input_tokens":7},` +
				`{"type":"message","input_tokens":40},{"type":"message","input_tokens":50}]}}`,
			Usage{Prompt: 90, AsSent: 40},
		},

		"none":                     {format: transcript.Chat, body: stream(none)},
		"in the model's own words": {format: transcript.Chat, body: JSON(Object("content", chat))},
		"cut off":                  {format: transcript.Chat, body: `{"usage":{"prompt_tokens":9`},
		"negative":                 {format: transcript.Chat, body: `{"usage":{"prompt_tokens":-9}}`},
	} {
		t.Run(name, func(t *testing.T) {
			var got []Ending
			response := responseOf(http.StatusOK, c.body)
			Watch(response, c.format, func(ending Ending) { got = append(got, ending) })
			mustRelay(t, response.Body, c.body)
			Must(t, response.Body.Close())
			Equal(t, "reports", len(got), 1)
			Equal(t, "usage", got[0], Ending{c.want, Accepted})
		})
	}
}

const created = `{"type":"response.created"}`

func TestWhatAResponseSaysOfThePrompt(t *testing.T) {
	const failed = `{"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}`
	const delta = `{"type":"response.output_text.delta","delta":"context_length_exceeded"}`
	const tooLong = `{"error":{"message":"prompt is too long"}}`
	const role = `{"choices":[{"delta":{"role":"assistant","content":""}}]}`
	for name, c := range map[string]struct {
		status int
		body   string
		want   Verdict
	}{
		"tokens":               {400, "prompt is too long", TooManyTokens},
		"the same, compressed": {400, gzipped(t, strings.Repeat("prompt is too long ", 50)), TooManyTokens},
		"bytes":                {413, "", TooManyBytes},
		"Gemini's bytes":       {400, "Request payload size exceeds the limit: 20971520 bytes.", TooManyBytes},
		"Bedrock's bytes":      {400, "too many total text bytes: 9 > 8", TooManyBytes},
		"a count of images":    {400, "request contains 52 images, exceeding the maximum of 50", TooManyImages},
		"too many images":      {400, "Too many images in request: 51", TooManyImages},
		"too much media":       {400, "Too much media: 0 document pages + 101 images > 100", TooManyImages},
		"many large images":    {400, "dimensions exceed max allowed size for many-image requests", TooManyImages},
		"vLLM's images":        {400, "At most 4 image(s) may be provided in one prompt.", TooManyImages},
		"the most images":      {400, "Exceeded maximum number of images (50) allowed", TooManyImages},
		"one large image":      {400, "image exceeds 5 MB maximum", Unexplained},
		"a signature":          {400, "Invalid `signature` in `thinking` block", BadThinking},
		"DeepSeek": {
			400, "The `reasoning_text` in the thinking mode must be passed back", MissingThinking,
		},
		"Kimi":                  {400, "thinking is enabled but reasoning_content is missing", MissingThinking},
		"another error":         {400, "no such model", Unexplained},
		"a lost item":           {404, "Item with id 'rs_1' not found", Unexplained},
		"a chat template":       {500, "Conversation roles must alternate", Unexplained},
		"an error with no code": {200, stream(`{"error":{"message":"no"}}`), Unexplained},
		"a bad key":             {401, "", Unrelated},
		"a rate limit":          {429, "too many tokens; reduce the length, or wait", Unrelated},
		"an outage":             {529, "overloaded", Unrelated},

		"an answer with such words": {200, `{"choices":[{"message":{"content":"prompt is too long"}}]}`, Accepted},
		"an answer with no error":   {200, `{"error":null,"output":[]}`, Accepted},
		"an error with 200":         {200, tooLong, TooManyTokens},
		"a Responses stream": {
			200, stream(created, `{"type":"codex.response.metadata"}`, failed), TooManyTokens,
		},
		"a Chat stream": {200, ": waiting\n\n" + stream(role, tooLong), TooManyTokens},
		"a Messages stream": {
			200, stream(`{"type":"message_start"}`, `{"type":"ping"}`, tooLong), TooManyTokens,
		},
		"Gemini's array": {200, "[" + tooLong + "]", TooManyTokens},
		"llama.cpp": {
			200, `error: {"message":"exceeds the available context size"}` + "\n", TooManyTokens,
		},
		"a 400 in a stream":         {200, stream(`{"error":{"code":400,"message":"no"}}`), Unexplained},
		"a 429 in a stream":         {200, stream(`{"error":{"code":429,"message":"too many tokens"}}`), Unrelated},
		"an outage in a stream":     {200, stream(created, `{"type":"error","code":"server_error"}`), Unrelated},
		"once it has said anything": {200, stream(created, delta, failed), Accepted},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				response := responseOf(c.status, c.body)
				defer response.Body.Close()
				Equal(t, "verdict", Judge(response), c.want)
				mustRelay(t, response.Body, c.body)
			})
		})
	}
}

func TestARefusalIsAwaitedWhileARelaySendsOnlyComments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		later, writer := io.Pipe()
		response := responseOf(http.StatusOK, ": waiting\n\n")
		response.Body = io.NopCloser(io.MultiReader(response.Body, later))
		defer response.Body.Close()
		time.AfterFunc(
			10*time.Second,
			func() { _, _ = io.WriteString(writer, stream(`{"error":"prompt is too long"}`)) },
		)
		Equal(t, "verdict", Judge(response), TooManyTokens)
	})
}

func TestAStreamIsNotHeldOnceItHasOutput(t *testing.T) {
	for _, event := range []string{
		`{"type":"content_block_start"}`, `{"type":"response.output_item.added"}`,
		`{"choices":[{"delta":{"content":"Hi"}}]}`, `{"candidates":[]}`, "words",
	} {
		synctest.Test(t, func(t *testing.T) {
			later, _ := io.Pipe()
			defer func() { Must(t, later.Close()) }()
			response := responseOf(http.StatusOK, stream(event))
			response.Body = io.NopCloser(io.MultiReader(response.Body, later))
			defer response.Body.Close()
			started := time.Now()
			Equal(t, event, Judge(response), Accepted)
			Equal(t, event+" was held for", time.Since(started), 0)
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
		Equal(t, "verdict", Judge(response), Accepted)
		Equal(t, "held for", time.Since(started), time.Second)
		_, err := io.WriteString(writer, "the rest")
		Must(t, err)
		Must(t, writer.Close())
		mustRelay(t, response.Body, stream(created)+"the rest")
	})
}

func TestErrorsHaveTheVendorsForm(t *testing.T) {
	const message = `"message":"compactd gateway: \"busy\""`
	for vendor, want := range map[*Provider]string{
		OpenAI:    `{"error":{"code":"",` + message + `,"type":"api_error"}}`,
		Anthropic: `{"error":{` + message + `,"type":"api_error"},"type":"error"}`,
		Gemini:    `{"error":{"code":503,` + message + `,"status":"UNAVAILABLE"}}`,
	} {
		w := httptest.NewRecorder()
		vendor.WriteError(w, http.StatusServiceUnavailable, `"busy"`)
		Equal(t, "status", w.Code, http.StatusServiceUnavailable)
		Equal(t, vendor.Name, w.Body.String(), want+"\n")
	}
}

func TestAnOverflowHasTheWordsThatTheVendorsAgentsLookFor(t *testing.T) {
	for vendor, words := range map[*Provider]string{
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
