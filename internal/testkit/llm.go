package testkit

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Summary is what the stand-in LLM writes unless told otherwise.
const Summary = "## Goal\nShip the stand-in summary.\n## Done\nTalked."

// LLM stands in for both providers' endpoints, over real HTTP on loopback.
type LLM struct {
	URL string

	mu     sync.Mutex
	asked  []Asked
	answer func(Asked) Answer
}

// Asked is one request to the stand-in.
type Asked struct {
	// N counts requests from 1.
	N      int
	Path   string
	Header http.Header
	Body   map[string]any
	// Prompt is all the text of the request.
	Prompt string
	// Gone closes when the caller gives up.
	Gone <-chan struct{}
}

// Answer is a reply. With no Body, one is built from Text in the provider's shape.
type Answer struct {
	Text, Finish string
	Status       int
	Header       map[string]string
	Body         string
	// InputTokens is what the server says it read; the default is a quarter of the prompt's bytes.
	InputTokens int
	// Hangup breaks the connection.
	Hangup bool
}

// NewLLM starts a stand-in that stops with the test. A nil answer writes [Summary].
func NewLLM(t testing.TB, answer func(Asked) Answer) *LLM {
	t.Helper()
	l := &LLM{answer: answer}
	server := httptest.NewServer(l)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	l.URL = server.URL
	return l
}

// Requests returns what was asked so far.
func (l *LLM) Requests() []Asked {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.asked)
}

func (l *LLM) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked := Asked{Path: r.URL.Path, Header: r.Header, Gone: r.Context().Done()}
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &asked.Body) != nil {
		http.Error(w, "not JSON", http.StatusBadRequest)
		return
	}
	asked.Prompt = Read(body).Text()
	l.mu.Lock()
	asked.N = len(l.asked) + 1
	l.asked = append(l.asked, asked)
	l.mu.Unlock()

	answer := Answer{Text: Summary}
	if l.answer != nil {
		answer = l.answer(asked)
	}
	if answer.Hangup {
		panic(http.ErrAbortHandler)
	}
	for name, value := range answer.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(max(answer.Status, http.StatusOK))
	_, _ = io.WriteString(w, answer.body(asked)) // the caller may have gone
}

func (a Answer) body(asked Asked) string {
	in := cmp.Or(a.InputTokens, len(asked.Prompt)/4)
	out := len(a.Text) / 4
	switch {
	case a.Body != "" || a.Status > http.StatusOK:
		return a.Body
	case strings.HasSuffix(asked.Path, "/messages"):
		content := Object("type", "text", "text", a.Text)
		usage := Object("input_tokens", in, "output_tokens", out)
		return JSON(Object("content", []any{content}, "stop_reason", cmp.Or(a.Finish, "end_turn"), "usage", usage))
	}
	choice := Object("message", Object("content", a.Text), "finish_reason", cmp.Or(a.Finish, "stop"))
	usage := Object("prompt_tokens", in, "completion_tokens", out)
	return JSON(Object("choices", []any{choice}, "usage", usage))
}
