package transcript_test

import (
	"fmt"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

const converseCachePoint = `{"cachePoint":{"type":"default"}}`

// converseWith reads a call, and a user's row with the parts. The format is detected.
func converseWith(t *testing.T, parts string) *transcript.Transcript {
	t.Helper()
	parsed, err := transcript.Parse([]byte(`{"messages":[{"role":"user","content":[{"text":"Go."}]},`+
		`{"role":"assistant","content":[{"toolUse":{"toolUseId":"c","name":"look","input":{}}}]},`+
		`{"role":"user","content":[`+parts+`]}]}`), "")
	Must(t, err)
	Equal(t, "format", parsed.Format, transcript.Converse)
	parsed.Measure()
	return parsed
}

func converseResult(content string) string {
	return `{"toolResult":{"toolUseId":"c","content":[` + content + `]}}`
}

func TestEachPartOfConverseIsRead(t *testing.T) {
	const image = `{"image":{"format":"png","source":{"bytes":"QUJD"}}}`
	json := fmt.Sprintf(`{"json":{"rows":%q}}`, Prose("a", 200))
	for parts, want := range map[string]struct {
		kind           transcript.Kind
		least          int
		media          int32
		pinned, failed bool
	}{
		converseResult(json):                                {kind: transcript.Result, least: 150},
		converseResult(json) + "," + converseCachePoint:     {kind: transcript.Result, least: 150},
		converseResult(`{"text":"a"},` + image):             {kind: transcript.Result, least: 50, media: 1},
		`{"toolResult":{"toolUseId":"c","status":"error"}}`: {kind: transcript.Result, failed: true},
		`{"guardContent":{"text":{"text":"Check this."}}}`:  {kind: transcript.Opaque, least: 1, pinned: true},
		`{"somethingNew":{}}`:                               {kind: transcript.Opaque, pinned: true},
		image:                                               {kind: transcript.Media, least: 50, media: 1},
	} {
		blocks := converseWith(t, parts).Rows[2].Blocks
		Equal(t, parts+": blocks", len(blocks), 1)
		b := blocks[0]
		Equal(t, parts, fmt.Sprint(b.Kind, b.Tokens() >= want.least, b.Media, b.Pinned, b.Failed),
			fmt.Sprint(want.kind, true, want.media, want.pinned, want.failed))
	}
}

func TestAFingerprintOfConverseGoesByContentAndNotByCachePoints(t *testing.T) {
	of := func(parts string) string { return converseWith(t, parts).Fingerprint(3) }
	plain := converseResult(`{"json":{"n":1}}`)
	Equal(t, "with a cache point", of(plain+","+converseCachePoint), of(plain))
	Equal(t, "with spaces", of(converseResult(`{"json": { "n": 1 }}`)), of(plain))
	Equal(t, "another number", of(converseResult(`{"json":{"n":2}}`)) == of(plain), false)
	image := func(data string) string { return `{"image":{"format":"png","source":{"bytes":"` + data + `"}}}` }
	Equal(t, "another image", of(converseResult(image("QUJD"))) == of(converseResult(image("REVG"))), false)
}
