package monitor_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/monitor"
	. "github.com/compactd/compactd/internal/testkit"
)

func serve(t *testing.T) (server *monitor.Server, address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	server, err = monitor.Serve(t.Context(), listener)
	Must(t, err)
	t.Cleanup(func() { Must(t, server.Close()) })
	return server, listener.Addr().String()
}

func get(t *testing.T, address, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + address + path)
	Must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	Must(t, err)
	return response.StatusCode, string(data)
}

func TestAWorkerIsAlwaysHealthyButReadyOnlyWhenItSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		ready func() error
		want  int
	}{
		"starting": {nil, http.StatusServiceUnavailable},
		"ready":    {func() error { return nil }, http.StatusOK},
		"stopping": {func() error { return errors.New("no room") }, http.StatusServiceUnavailable},
	} {
		server, address := serve(t)
		if c.ready != nil {
			server.ReadyWhen(c.ready)
		}
		health, _ := get(t, address, "/healthz")
		Equal(t, name+": /healthz", health, http.StatusOK)
		readiness, _ := get(t, address, "/readyz")
		Equal(t, name+": /readyz", readiness, c.want)
		Equal(t, name+": the probe passes", monitor.Probe(t.Context(), address) == nil, c.want == http.StatusOK)
	}
}

func TestAProbeTakesTheAddressAsTheWorkerWasGivenIt(t *testing.T) {
	server, address := serve(t)
	server.ReadyWhen(func() error { return nil })
	_, port, err := net.SplitHostPort(address)
	Must(t, err)
	for _, anyInterface := range []string{"", "0.0.0.0", "[::]"} {
		Must(t, monitor.Probe(t.Context(), anyInterface+":"+port))
	}
	Has(t, fmt.Sprint(monitor.Probe(t.Context(), port)), "missing port")
}

func TestMetricsAreServedUnderPrometheusNames(t *testing.T) {
	server, address := serve(t)
	server.Recorder.DeadLettered(t.Context(), events.Live)
	_, body := get(t, address, "/metrics")
	Has(t, body, `compactd_dead_letters_total{lane="live"} 1`, "go_goroutines")
	Lacks(t, body, "otel_scope", "target_info")
}
