// Package llm writes summaries with a model behind an OpenAI-compatible or an Anthropic endpoint.
package llm

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/compactd/compactd/internal/metrics"
	"github.com/compactd/compactd/internal/tokens"
)

// Config says which model to call. Only Model is required.
type Config struct {
	// Provider is "openai" (the default) or "anthropic".
	Provider string
	// BaseURL is as that provider's own SDK takes it: OpenAI's ends in /v1, Anthropic's does not.
	BaseURL string
	Model   string
	// Key may be empty for a local server.
	Key string
	// Window is the model's context window in tokens; the default is 128,000.
	// Too high, and a server that truncates silently would hide turns from the summary.
	Window int
	// Timeout bounds one request; the default is 3 minutes.
	Timeout time.Duration
	// Retries is how often a transient failure is tried again. Zero is never.
	Retries int
	// Backoff is the first pause before a retry; the default is half a second.
	Backoff time.Duration
	Tracer  trace.Tracer
	Metrics *metrics.Recorder
}

// Client is a summarizer. It is safe for concurrent use, and keeps nothing of one job for another.
type Client struct {
	config   Config
	provider provider
	endpoint string
	http     *http.Client
	pause    pause
	// legacyLimit is set once the server has shown which name it wants for the output limit.
	legacyLimit atomic.Bool
}

// provider is one wire format.
type provider struct {
	baseURL, path string
	authorize     func(header http.Header, key string)
	request       func(model string, p prompt, legacyLimit bool) any
	reply         func(body []byte) (reply, error)
}

type prompt struct {
	system, user string
	maxTokens    int
	// littleToSay marks a part of a session so small that its summary may be nearly empty.
	littleToSay bool
}

// size estimates the prompt's tokens.
func (p prompt) size() int { return tokens.Estimate(p.system + p.user) }

type reply struct {
	text, finish       string
	refused, callsTool bool
	// inputTokens includes those that the server had in its cache.
	inputTokens, outputTokens int
	// outputIsEstimated marks a count that was made from the text, and so leaves out hidden reasoning.
	outputIsEstimated bool
}

// MinWindow is the smallest window that holds the instructions, some turns and a summary.
const MinWindow = 2048

// ErrBaseURL is New's error for a base URL that it cannot use.
var ErrBaseURL = errors.New("the LLM base URL must start with http:// or https://")

// New checks the configuration and returns a client.
func New(config Config) (*Client, error) {
	config.Provider = cmp.Or(config.Provider, "openai")
	config.Window = cmp.Or(config.Window, 128_000)
	config.Timeout = cmp.Or(config.Timeout, 3*time.Minute)
	config.Backoff = cmp.Or(config.Backoff, 500*time.Millisecond)
	config.Key = strings.TrimSpace(config.Key)
	if config.Tracer == nil {
		config.Tracer = noop.NewTracerProvider().Tracer("")
	}

	c := &Client{config: config, http: &http.Client{
		Transport: http.DefaultTransport.(*http.Transport).Clone(),
		// A redirect would carry the key and the transcript somewhere that the operator did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	switch config.Provider {
	case "openai":
		c.provider = openAI()
	case "anthropic":
		c.provider = anthropic()
	default:
		return nil, fmt.Errorf("the LLM provider is %q; use openai or anthropic", config.Provider)
	}
	base, err := url.Parse(cmp.Or(config.BaseURL, c.provider.baseURL))
	switch {
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, fmt.Errorf("%w, as in %s", ErrBaseURL, c.provider.baseURL)
	case config.Window < MinWindow:
		return nil, fmt.Errorf("the LLM window is %d tokens; it must be %d or more", config.Window, MinWindow)
	}
	c.endpoint = base.JoinPath(c.provider.path).String()
	// Some compatible servers ignore the newer name, and would then write without a limit.
	c.legacyLimit.Store(base.Hostname() != "api.openai.com")
	return c, nil
}

// Close releases idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }
