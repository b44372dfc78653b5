package gateway

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func eventFor(transcript []byte) []byte {
	return []byte(JSON(Object("version", 1, "threshold", threshold, "transcript", json.RawMessage(transcript))))
}

func resultIn(t *testing.T, got reply, code int) *events.Result {
	t.Helper()
	Equal(t, "code", got.code, code)
	Equal(t, "content type", got.header.Get("Content-Type"), "application/json")
	Equal(t, "requests to the provider", len(got.attempts), 0)
	result, err := events.JSON.DecodeResult([]byte(got.text))
	Must(t, err)
	return result
}

func TestCompactAnswersWithTheFleetsResult(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.summarizer(nil)
	g := s.gateway(Config{})
	event := with(eventFor(talkative("anthropic")), "todos", []any{Object("content", "PAINT IT", "status", "pending")})
	result := resultIn(t, g.post("/v1/compact", event), http.StatusOK)
	Equal(t, "status", result.Status, "summarized")
	Equal(t, "it fits", result.TokensAfter > 0 && result.TokensAfter < threshold, true)
	Has(t, Read(result.Transcript).Text(), inSummary, "PAINT IT")

	failed := resultIn(t, g.post("/v1/compact", eventFor([]byte(`{"a":1}`))), http.StatusUnprocessableEntity)
	Equal(t, "status", failed.Status, "failed")
}

func TestCompactWorksWithTheFleetDown(t *testing.T) {
	t.Parallel()
	for name, begin := range outages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			g := s.gateway(Config{Wait: shortWait})
			begin(s, g)
			event := eventFor(long("chat"))
			if name == "the workers have left" {
				event = with(event, "deadline", time.Now().Add(shortWait))
			}
			result := resultIn(t, g.post("/v1/compact", event), http.StatusOK)
			Equal(t, "it fits", result.TokensAfter > 0 && result.TokensAfter < threshold, true)
			Equal(t, "it names its input", result.InputDigest != "", true)
			Has(t, Read(result.Transcript).Text(), "Go.")
		})
	}
}

func TestCompactNamesWhatIsWrongWithAnEvent(t *testing.T) {
	_, g := start(t, Config{MaxBodyBytes: 1 << 20})
	good := eventFor(short("chat"))
	for cause, body := range map[string][]byte{
		"JSON":                []byte("{"),
		"version":             with(good, "version", 99),
		"threshold":           with(good, "threshold", -1),
		"above the threshold": with(good, "target", 2*threshold),
		"transcript is empty": []byte(`{"version":1,"threshold":5}`),
	} {
		result := resultIn(t, g.post("/v1/compact", body), http.StatusBadRequest)
		Equal(t, "status", result.Status, "failed")
		Has(t, result.Reason, cause)
	}
	for encoding, body := range map[string][]byte{"br": good, "gzip": good, "zstd": compress(t, "zstd", good)[:99]} {
		got := g.post("/v1/compact", body, "Content-Encoding", encoding)
		Has(t, resultIn(t, got, http.StatusBadRequest).Reason, "Content-Encoding", encoding)
	}
	got := g.post("/v1/compact", compress(t, "gzip", []byte(strings.Repeat(" ", 2<<20))), "Content-Encoding", "gzip")
	Has(t, resultIn(t, got, http.StatusRequestEntityTooLarge).Reason, "1 MiB")

	request := g.request(t.Context(), "/v1/compact", nil)
	request.Method = http.MethodGet
	Has(t, resultIn(t, g.do(request), http.StatusMethodNotAllowed).Reason, "POST")
}
