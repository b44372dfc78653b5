package provider

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/aws/smithy-go/eventstream"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func frameOf(t *testing.T, kind, name, payload string) []byte {
	t.Helper()
	message := eventstream.Message{Payload: []byte(payload)}
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	var frame bytes.Buffer
	Must(t, eventstream.NewEncoder().Encode(&frame, message))
	return frame.Bytes()
}

func TestBinaryFramesAreReadAndRelayedWhereverTheyAreSplit(t *testing.T) {
	event := func(name, payload string) []byte { return frameOf(t, "event", name, payload) }
	chunk := func(inner string) []byte {
		return event("chunk", JSON(Object("bytes", base64.StdEncoding.EncodeToString([]byte(inner)))))
	}
	exception := func(name, text string) []byte { return frameOf(t, "exception", name, JSON(Object("message", text))) }
	start := event("messageStart", `{"role":"assistant"}`)
	delta := event("contentBlockDelta", "{\n\"delta\": {\"text\": \"a\"}}")
	usage := event("metadata", `{"usage":{"inputTokens":1,"cacheReadInputTokens":20,"cacheWriteInputTokens":300}}`)
	tooLong := exception("validationException", "Input is too long for requested model.")
	counted := Usage{Prompt: 321, CacheRead: 20, CacheWrite: 300, AsSent: 321}

	for name, c := range map[string]struct {
		format      transcript.Format
		frames      [][]byte
		first, late Verdict
		usage       Usage
	}{
		"converse": {transcript.Converse, [][]byte{start, delta, usage}, Accepted, Accepted, counted},
		"invoke": {transcript.Anthropic, [][]byte{
			chunk(`{"type":"message_start","message":{"usage":` +
				`{"input_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":300}}}`),
			chunk(`{"type":"content_block_delta"}`),
		}, Accepted, Accepted, counted},
		"too long":      {transcript.Converse, [][]byte{start, tooLong}, TooManyTokens, TooManyTokens, Usage{}},
		"too long late": {transcript.Converse, [][]byte{delta, tooLong}, Accepted, TooManyTokens, Usage{}},
		"invalid": {
			transcript.Anthropic, [][]byte{exception("validationException", "No.")}, Unexplained, Unexplained, Usage{},
		},
		"throttled": {
			transcript.Converse, [][]byte{exception("throttlingException", "Too many tokens, please wait.")},
			Unrelated, Unrelated, Usage{},
		},
		"an outage": {
			transcript.Converse, [][]byte{exception("modelStreamErrorException", "No.")}, Unrelated, Unrelated, Usage{},
		},
		"damaged": {transcript.Converse, [][]byte{delta, make([]byte, 16), usage[:20]}, Accepted, Accepted, Usage{}},
	} {
		stream := slices.Concat(c.frames...)
		readers := []io.Reader{iotest.OneByteReader(bytes.NewReader(stream))}
		for at := range stream {
			readers = append(readers, io.MultiReader(bytes.NewReader(stream[:at]), bytes.NewReader(stream[at:])))
		}
		for _, reader := range readers {
			response := &http.Response{
				StatusCode: http.StatusOK, Body: io.NopCloser(reader),
				Header: http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}},
			}
			Equal(t, name, Judge(response), c.first)
			var ending Ending
			Watch(response, c.format, func(e Ending) { ending = e })
			relayed, err := io.ReadAll(response.Body)
			Must(t, err)
			Equal(t, name+": relayed as it came", bytes.Equal(relayed, stream), true)
			if Equal(t, name, ending, Ending{c.usage, c.late}); t.Failed() {
				return
			}
		}
	}
}
