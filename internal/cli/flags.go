package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/metrics"
	"github.com/compactd/compactd/internal/summary"
)

// LLMFlags choose the summarizer, wherever a worker runs.
type LLMFlags struct {
	Provider string        `name:"llm-provider" enum:"openai,anthropic" default:"openai" help:"The API that the model speaks: openai or anthropic. The key comes from COMPACTD_LLM_API_KEY, or else from OPENAI_API_KEY or ANTHROPIC_API_KEY."`
	BaseURL  string        `name:"llm-base-url" placeholder:"URL" help:"The endpoint, as that provider's SDK takes it. The default is OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or else the provider's own."`
	Model    string        `name:"llm-model" placeholder:"NAME" help:"The model that writes summaries. Without one, no transcript goes to a model."`
	Window   int           `name:"llm-window" default:"128000" help:"The model's context window in tokens. Longer input is summarized in chunks."`
	Timeout  time.Duration `name:"llm-timeout" default:"3m" help:"How long one request may take."`
	Retries  uint8         `name:"llm-retries" default:"4" help:"How often a passing failure is tried again."`
	Slots    uint16        `name:"llm-slots" default:"16" help:"Summarize jobs at once. Half are kept for the live lane."`
}

// Summarizer returns nil when no model is named.
func (f *LLMFlags) Summarizer(tracer trace.Tracer, recorder *metrics.Recorder) (summary.Summarizer, error) {
	if f.Model == "" {
		return nil, nil
	}
	key, err := f.key()
	if err != nil {
		return nil, err
	}
	client, err := llm.New(llm.Config{
		Provider: f.Provider,
		BaseURL:  f.baseURL(),
		Model:    f.Model,
		Key:      key,
		Window:   f.Window,
		Timeout:  f.Timeout,
		Retries:  int(f.Retries),
		Tracer:   tracer,
		Metrics:  recorder,
	})
	if errors.Is(err, llm.ErrBaseURL) && f.BaseURL == "" {
		err = fmt.Errorf("%s: %w", f.variable("BASE_URL"), err)
	}
	if err != nil {
		return nil, WithCode(ExitUsage, err)
	}
	return client, nil
}

// LLMKeyVariable holds the summarizer's key. An agent reads the vendor's own variable too, and may be billed by it.
const LLMKeyVariable = "COMPACTD_LLM_API_KEY"

// key fails if the summarizer could not work. Only a server that the user has named may need no key.
func (f *LLMFlags) key() (string, error) {
	own := strings.TrimSpace(os.Getenv(LLMKeyVariable))
	key := cmp.Or(own, strings.TrimSpace(os.Getenv(f.variable("API_KEY"))))
	endpoint, _ := url.Parse(f.baseURL()) // the client reports a bad one
	isVendors := f.baseURL() == "" || endpoint != nil && endpoint.Hostname() == "api."+f.Provider+".com"
	switch {
	case key == "" && isVendors:
		return "", Usagef("--llm-model needs a key in %s, or --llm-base-url for a server that takes none",
			LLMKeyVariable)
	case own != "" && f.BaseURL == "" && !isVendors:
		return "", Usagef("%s is set, and may be meant for an agent; say with --llm-base-url where %s goes",
			f.variable("BASE_URL"), LLMKeyVariable)
	}
	return key, nil
}

// baseURL reads the variable that the provider's SDK reads, since the key beside it may be meant for a proxy.
func (f *LLMFlags) baseURL() string {
	return cmp.Or(f.BaseURL, strings.TrimSpace(os.Getenv(f.variable("BASE_URL"))))
}

// variable names one of the chosen provider's environment variables.
func (f *LLMFlags) variable(suffix string) string { return strings.ToUpper(f.Provider) + "_" + suffix }

// LogFlags shape the log.
type LogFlags struct {
	Level  string `name:"log-level" enum:",debug,info,warn,error" default:"" placeholder:"LEVEL" help:"debug, info, warn or error. The default is info for a worker or a gateway, warn for a publisher, and error for gateway run."`
	Format string `name:"log-format" enum:"text,json" default:"text" help:"text or json."`
}

// Logger returns the logger, at the fallback level unless a flag names one.
func (f *LogFlags) Logger(to io.Writer, level slog.Level) *slog.Logger {
	_ = level.UnmarshalText([]byte(f.Level)) // the flag allows only valid names, and "" leaves the fallback
	options := &slog.HandlerOptions{Level: level}
	if f.Format == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}

// DefaultStore returns a folder of the user's for an embedded server's streams.
func DefaultStore(name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", Usagef("there is no default place for the store (%w); pass --store DIR", err)
	}
	return filepath.Join(cache, "compactd", name), nil
}
