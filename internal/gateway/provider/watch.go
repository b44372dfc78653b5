package provider

import (
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/transcript"
)

// Ending is what a whole response showed.
type Ending struct {
	// Usage is zero if the response held no report.
	Usage Usage
	// Verdict is not [Accepted] if the stream failed, which it may do too late for [Judge] to see.
	Verdict Verdict
}

// Watch has a response's body call report once, when it ends. The bytes are passed on as they arrive.
func Watch(response *http.Response, format transcript.Format, report func(Ending)) {
	w := &watcher{
		ReadCloser: response.Body,
		encoding:   response.Header.Get("Content-Encoding"),
		isFramed:   isFramed(response),
	}
	w.finish = sync.OnceFunc(func() {
		ends := plainStart(w.encoding, w.kept)
		report(Ending{Usage: usageIn(ends, format), Verdict: lateVerdict(ends)})
	})
	response.Body = w
}

// lateVerdict takes an overflow from anywhere in a stream, and any other failure only before the model's output.
func lateVerdict(stream []byte) Verdict {
	for _, event := range llm.Events(stream) {
		if verdict := verdictOnEvent(event); verdict.IsOverflow() {
			return verdict
		}
	}
	return firstVerdict(stream)
}

// Usage stands near the start or the end of a response, so only those are kept.
// A compressed response can be read only from its start.
const keptAtEachEnd, keptIfCompressed = 32 << 10, 2 << 20

type watcher struct {
	io.ReadCloser
	encoding string
	kept     []byte
	finish   func()
	// unread is the start of a frame, in a stream that has frames.
	isFramed bool
	unread   []byte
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
	if w.isFramed && len(w.unread) < keptIfCompressed {
		chunk, w.unread = unframe(append(w.unread, chunk...))
	}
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
