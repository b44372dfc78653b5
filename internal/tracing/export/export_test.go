package export_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tracing/export"
)

func TestTheEnvironmentDecidesWhetherSpansAreSent(t *testing.T) {
	const endpoint, protocol = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_PROTOCOL"
	const tracesProtocol = "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"
	for name, c := range map[string]struct {
		env   map[string]string
		spans int
		err   string
	}{
		"an endpoint is enough": {spans: 1},
		"no endpoint":           {env: map[string]string{endpoint: ""}},
		"the SDK is disabled":   {env: map[string]string{"OTEL_SDK_DISABLED": "TRUE"}},
		"no exporter":           {env: map[string]string{"OTEL_TRACES_EXPORTER": "none"}},
		"an unknown protocol":   {env: map[string]string{protocol: "fax"}, err: `is "fax"; use`},
		"the traces' own wins":  {env: map[string]string{protocol: "fax", tracesProtocol: "http/protobuf"}, spans: 1},
	} {
		t.Run(name, func(t *testing.T) {
			clearSettings(t)
			collector := NewCollector(t)
			t.Setenv(endpoint, collector.URL)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			provider, flush, err := export.Start(t.Context(), "service", "v1", slog.New(slog.DiscardHandler))
			if c.err != "" {
				Has(t, fmt.Sprint(err), c.err)
				return
			}
			Must(t, err)
			_, span := provider.Tracer("test").Start(t.Context(), "work")
			span.End()
			flush()
			Equal(t, "spans", len(collector.Spans()), c.spans)
		})
	}
}

func TestHTTPJSONSendsJSON(t *testing.T) {
	received := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the test below
		received <- r.Header.Get("Content-Type") + " " + string(body)
	}))
	defer collector.Close()
	clearSettings(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	provider, flush, err := export.Start(t.Context(), "service", "v1", slog.New(slog.DiscardHandler))
	Must(t, err)
	_, span := provider.Tracer("test").Start(t.Context(), "work")
	span.End()
	flush()
	Equal(t, "requests", len(received), 1)
	if len(received) == 1 {
		Has(t, strings.ToLower(<-received), "application/json {", `"work"`, span.SpanContext().TraceID().String())
	}
}

func clearSettings(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
}
