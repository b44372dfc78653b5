package events_test

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

var addGolden = flag.Bool("add-golden", false,
	"write the golden files that are missing; existing ones are never changed")

func fullResult() *events.Result {
	return &events.Result{
		Version: 1, Status: events.OverThreshold, Reason: "llm_unavailable: try later",
		Retryable: true, Attempt: 2, InputDigest: "ab",
		ExpiresAt: events.At(time.Unix(1_800_000_000, 0)), Format: "chat", TokensBefore: 9,
		TokensAfter: 8, TargetMet: true, EstimateCorrected: true,
		LLMNeeded: true, LLMCalls: 1, LLMInputTokens: 7, LLMOutputTokens: 6, LLMError: "llm_unavailable: try later",
		Covers: events.Covers{Messages: 1, Fingerprint: "cd"}, Thinking: "drop",
		TraceID: "ef", Transcript: fullRequest().Transcript,
		Skills: []events.Skill{{Name: "doc", State: "pruned", File: "a.md", Reload: "f(n='doc')", Needed: true}},
		Phases: []events.Phase{{Name: "decode", TokensAfter: 9, MS: 0.25}},
	}
}

// Bodies of version 1 may be waiting in a queue, so every release must read these files as they are.
func TestVersion1StillOpens(t *testing.T) {
	t.Parallel()
	golden := func(name string, now []byte, err error) []byte {
		Must(t, err)
		path := filepath.Join("testdata", "v1", name)
		if _, err := os.Stat(path); err != nil && *addGolden {
			Must(t, os.WriteFile(path, now, 0o600))
		}
		body, err := os.ReadFile(path)
		Must(t, err)
		return body
	}
	for extension, codec := range map[string]events.Codec{".msgpack": events.Msgpack, ".json": events.JSON} {
		body, err := codec.EncodeRequest(fullRequest())
		request, err := codec.DecodeRequest(golden("event"+extension, body, err))
		Must(t, err)
		body, err = codec.EncodeResult(fullResult())
		result, err := codec.DecodeResult(golden("result"+extension, body, err))
		Must(t, err)
		if !reflect.DeepEqual(request, fullRequest()) || !reflect.DeepEqual(result, fullResult()) {
			t.Errorf("%s: got %+v and %+v", codec, request, result)
		}
	}

	// Stored results and batch journals hold these, and are compared with new ones.
	parsed, err := transcript.Parse(fullRequest().Transcript, "")
	Must(t, err)
	parsed.Measure()
	hashes := fullRequest().InputHash() + "\n" + parsed.Fingerprint(1) + "\n"
	Equal(t, "digest and fingerprint", hashes, string(golden("hashes.txt", []byte(hashes), nil)))
}
