package testkit

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	collect "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Collector receives spans by OTLP over HTTP.
type Collector struct {
	URL string

	mu    sync.Mutex
	spans []Span
}

// Span is a received span.
type Span struct {
	Trace, ID, Parent, Name, Kind string
	Attributes                    map[string]string
	Failed                        bool
	// Dump is everything in the span, as text.
	Dump string
}

// NewCollector starts a collector that stops with the test.
func NewCollector(t testing.TB) *Collector {
	t.Helper()
	c := &Collector{}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// Spans returns what was received so far.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

func (c *Collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collect.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &request) != nil {
		http.Error(w, "not OTLP", http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans = append(c.spans, spanOf(span))
			}
		}
	}
}

func spanOf(s *otlp.Span) Span {
	span := Span{
		Trace:      hex.EncodeToString(s.GetTraceId()),
		ID:         hex.EncodeToString(s.GetSpanId()),
		Parent:     hex.EncodeToString(s.GetParentSpanId()),
		Name:       s.GetName(),
		Kind:       s.GetKind().String(),
		Attributes: map[string]string{},
		Failed:     s.GetStatus().GetCode() == otlp.Status_STATUS_CODE_ERROR,
		Dump:       s.String(),
	}
	for _, attribute := range s.GetAttributes() {
		value := attribute.GetValue().GetStringValue()
		if value == "" {
			value = strconv.FormatInt(attribute.GetValue().GetIntValue(), 10)
		}
		span.Attributes[attribute.GetKey()] = value
	}
	return span
}
