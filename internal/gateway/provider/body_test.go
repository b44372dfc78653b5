package provider

import (
	"errors"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestAPromptIsTakenOutOfItsEnvelopeAndPutBack(t *testing.T) {
	t.Parallel()
	const prompt = `{"contents":[]}`
	const wrapped = `{"n": 1.0, "generateContentRequest": ` + prompt + `}`
	count := Route{Format: transcript.Gemini, IsSideRequest: true}
	for rule, c := range map[string]struct {
		route                 Route
		body, inner, replaced string
	}{
		"a count in an envelope":    {count, wrapped, prompt, `{"n": 1.0, "generateContentRequest": {}}`},
		"a count with none":         {count, prompt, prompt, "{}"},
		"a body that is cut off":    {count, wrapped[:45], wrapped[:45], "{}"},
		"a prompt has no envelope":  {Route{Format: transcript.Gemini}, wrapped, wrapped, "{}"},
		"nor has Anthropic's count": {Route{Format: transcript.Anthropic, IsSideRequest: true}, wrapped, wrapped, "{}"},
	} {
		inner, rewrap := c.route.Unwrap([]byte(c.body))
		Equal(t, rule, string(inner), c.inner)
		Equal(t, rule+", put back", string(rewrap([]byte("{}"))), c.replaced)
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
