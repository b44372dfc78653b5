package provider

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Usage is what a provider reported of a prompt. Prompt includes the other two.
type Usage struct{ Prompt, CacheRead, CacheWrite int }

// WatchUsage has a response's body call report once, when it ends, if it held a usage report.
// The bytes are passed on as they arrive.
func WatchUsage(response *http.Response, format transcript.Format, report func(Usage)) {
	w := &watcher{ReadCloser: response.Body, encoding: response.Header.Get("Content-Encoding")}
	w.finish = sync.OnceFunc(func() {
		if usage, found := usageIn(plainStart(w.encoding, w.kept), format); found {
			report(usage)
		}
	})
	response.Body = w
}

// Usage stands near the start or the end of a response, so only those are kept.
// A compressed response can be read only from its start.
const keptAtEachEnd, keptIfCompressed = 32 << 10, 2 << 20

type watcher struct {
	io.ReadCloser
	encoding string
	kept     []byte
	finish   func()
}

func (w *watcher) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	w.keep(p[:n])
	if err != nil {
		w.finish()
	}
	return n, err
}

func (w *watcher) keep(chunk []byte) {
	if len(w.kept) < keptIfCompressed {
		w.kept = append(w.kept, chunk...)
	}
	if IsPlain(w.encoding) && len(w.kept) > 3*keptAtEachEnd {
		w.kept = slices.Delete(w.kept, keptAtEachEnd, len(w.kept)-keptAtEachEnd)
	}
}

func (w *watcher) Close() error {
	w.finish()
	return w.ReadCloser.Close()
}

// usageIn reads a whole response or a stream of events. Quotes in the model's text are escaped, and never match.
func usageIn(response []byte, format transcript.Format) (usage Usage, found bool) {
	name := []byte(`"usage":`)
	if format == transcript.Gemini {
		name = []byte(`"usageMetadata":`)
	}
	for {
		_, rest, more := bytes.Cut(response, name)
		if !more {
			return usage, found
		}
		response = rest
		next := usageOf(rawjson.First(bytes.TrimSpace(rest)), format)
		if next.Prompt <= 0 {
			continue
		}
		// Anthropic's later reports add up the prompts of all the searches that it ran for the request.
		if format == transcript.Anthropic {
			return next, true
		}
		usage = next
		found = true
	}
}

func usageOf(report rawjson.Value, format transcript.Format) Usage {
	count := func(path ...string) int {
		value := report
		for _, name := range path {
			value = value.Get(name)
		}
		n, _ := strconv.Atoi(string(value)) // what is absent counts as 0
		return max(0, n)
	}
	switch format {
	case transcript.Anthropic:
		read := count("cache_read_input_tokens")
		written := count("cache_creation_input_tokens")
		return Usage{Prompt: count("input_tokens") + read + written, CacheRead: read, CacheWrite: written}
	case transcript.Responses:
		const details = "input_tokens_details"
		return Usage{count("input_tokens"), count(details, "cached_tokens"), count(details, "cache_write_tokens")}
	case transcript.Gemini:
		return Usage{Prompt: count("promptTokenCount"), CacheRead: count("cachedContentTokenCount")}
	}
	const details = "prompt_tokens_details"
	return Usage{count("prompt_tokens"), count(details, "cached_tokens"), count(details, "cache_write_tokens")}
}
