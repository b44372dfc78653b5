package provider

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/klauspost/compress/zstd"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestAPromptIsTakenOutOfItsEnvelopeAndPutBack(t *testing.T) {
	t.Parallel()
	const prompt = `{"contents":[]}`
	const claude = `{"anthropic_version":"x","messages":[]}`
	invoked := func(body string) string {
		return `{"input":{"invokeModel":{"body":"` + base64.StdEncoding.EncodeToString([]byte(body)) + `"}}}`
	}
	in := func(member, inner string) string { return `{"model": "m", "` + member + `": ` + inner + `}` }
	const count = "generateContentRequest"
	for _, c := range []struct{ path, body, want, replaced string }{
		{"/v1beta/models/g:countTokens", in(count, prompt), "gemini g " + prompt, in(count, "{}")},
		{"/v1beta/models/g:countTokens", prompt, "gemini g " + prompt, "{}"},
		{"/v1beta/models/g:countTokens", in(count, prompt)[:45], "", ""},
		{"/v1beta/models/g:generateContent", in(count, prompt), "gemini g " + in(count, prompt), "{}"},
		{"/v1internal:streamGenerateContent", in("request", prompt), "gemini m " + prompt, in("request", "{}")},
		{"/model/us.anthropic.claude-x/invoke", claude, "anthropic us.anthropic.claude-x " + claude, "{}"},
		{"/model/arn%3Aaws%2Fp1/invoke", claude, "anthropic claude arn:aws/p1 " + claude, "{}"},
		{"/model/meta.llama/invoke", `{"messages":[]}`, "", ""},
		{"/model/nova/converse-stream", prompt, "converse nova " + prompt, "{}"},
		{"/model/claude/count-tokens", invoked(claude), "anthropic claude " + claude, invoked("{}")},
		{
			"/model/nova/count-tokens", `{"input":{"converse":` + prompt + `}}`, "converse nova " + prompt,
			`{"input":{"converse":{}}}`,
		},
		{
			"/v1/projects/p/locations/us/publishers/anthropic/models/c@1:rawPredict", claude, "anthropic c@1 " + claude,
			"{}",
		},
	} {
		route := Route{endpoint: endpointOf(httptest.NewRequest(http.MethodPost, c.path, nil))}
		opened, err := route.Open([]byte(c.body))
		Equal(t, c.path+" is unreadable", err != nil, c.want == "")
		if err == nil {
			Equal(t, c.path, fmt.Sprintf("%s %s %s", route.Format, route.Model, opened.Prompt), c.want)
			Equal(t, c.path+", put back", string(opened.Wrap([]byte("{}"))), c.replaced)
		}
	}
}

func TestABodyIsReadInTheEncodingsThatAgentsSend(t *testing.T) {
	t.Parallel()
	const text = `{"messages":[]}`
	encoder, err := zstd.NewWriter(nil)
	Must(t, err)
	for encoding, body := range map[string][]byte{
		"gzip": []byte(gzipped(t, text)),
		"GZIP": []byte(gzipped(t, text)),
		"zstd": encoder.EncodeAll([]byte(text), nil),
	} {
		reader, err := Decompress(encoding, body)
		Must(t, err)
		plain, err := io.ReadAll(reader)
		Must(t, errors.Join(err, reader.Close()))
		Equal(t, encoding, string(plain), text)
	}
}

func TestAnUnknownEncodingIsToldFromABrokenBody(t *testing.T) {
	t.Parallel()
	for encoding, isUnknown := range map[string]bool{"br": true, "gzip, zstd": true, "gzip": false} {
		_, err := Decompress(encoding, []byte("not compressed at all"))
		Equal(t, encoding+" fails", err != nil, true)
		Equal(t, encoding+" is unknown", errors.Is(err, ErrUnknownEncoding), isUnknown)
	}
}

func TestAResponseThatWasCutOffIsReadAsFarAsItGoes(t *testing.T) {
	t.Parallel()
	const text = `data: {"usage":{"input_tokens":9}}`
	whole := gzipped(t, text)
	Equal(t, "without its checksum", string(plainStart("gzip", []byte(whole[:len(whole)-8]))), text)
	Equal(t, "inside its header", string(plainStart("gzip", []byte(whole[:4]))), "")
}
