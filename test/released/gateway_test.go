package released

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/embedded"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// A gateway's prefixes are a cache. So these tests require good answers, and pass
// whether today's gateway reuses the release's prefixes or makes them again.

const (
	// gatewayThreshold is the release's. Prefixes that were made under another would not even be looked at.
	gatewayThreshold = 2000

	prefixDump = "gateway/streams/COMPACT_PREFIX.json"
	resultDump = "gateway/streams/COMPACT_RESULT.json"
)

var promptPaths = map[string]string{
	"chat":      "/v1/chat/completions",
	"anthropic": "/v1/messages",
	"responses": "/v1/responses",
	"gemini":    "/v1beta/models/m:generateContent",
}

func TestAGatewayServesFromReleasedStreams(t *testing.T) {
	t.Parallel()
	since(t, v2, func(t *testing.T, r release) {
		for name, dumps := range map[string][]string{
			"whole":                       {prefixDump, resultDump},
			"the jobs' results have gone": {prefixDump},
		} {
			t.Run(name, func(t *testing.T) {
				d := r.loadDumps(t, dumps...)
				d.startWorker(t)
				r.replayRequests(t, "--nats", d.url)
			})
		}
	})
}

func TestAGatewayServesFromAReleasedFolder(t *testing.T) {
	t.Parallel()
	since(t, v2, func(t *testing.T, r release) {
		r.replayRequests(t, append(modelFlags(t), "--store", r.unpackStore(t))...)
	})
}

// A server that dropped what it could not read, or what had expired, would still let a gateway answer.
func TestAGatewaysFolderOpensWhole(t *testing.T) {
	t.Parallel()
	since(t, v2, func(t *testing.T, r release) {
		ctx := rig.Context(t)
		server, err := embedded.Start(ctx, embedded.Config{Listen: "127.0.0.1:0", Store: r.unpackStore(t)})
		Must(t, err)
		t.Cleanup(func() { Must(t, server.Close()) })
		js, err := jetstream.New(rig.Connect(t, server.URL()))
		Must(t, err)
		for _, file := range []string{prefixDump, resultDump} {
			dump := r.readDump(t, file)
			stream, err := js.Stream(ctx, dump.Config.Name)
			Must(t, err)
			for _, want := range dump.Messages {
				got, err := stream.GetLastMsgForSubject(ctx, want.Subject)
				Must(t, err)
				Equal(t, want.Subject+" is as it was", bytes.Equal(got.Data, want.Data), true)
			}
		}
	})
}

// unpackStore returns a copy of the folder that the release's gateway had as --store.
func (r release) unpackStore(t *testing.T) string {
	t.Helper()
	packed := r.stored(t, "gateway/store.zip")
	files, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	Must(t, err)
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, files))
	return dir
}

// replayRequests starts today's gateway, and sends it what the agents sent to the release's.
func (r release) replayRequests(t *testing.T, args ...string) {
	t.Helper()
	// The provider answers with the prompt that it got, so that the test sees what was forwarded.
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		prompt, _ := io.ReadAll(request.Body) // the test sees a broken prompt too
		_, _ = w.Write(prompt)
	}))
	t.Cleanup(provider.Close)
	// The wait is long because a gateway warns when a result is late, as one can be on a busy machine.
	settings := []string{"--tenant", tenant, "--threshold", strconv.Itoa(gatewayThreshold), "--wait=1m"}
	gateway := rig.StartGateway(t, provider.URL, slices.Concat(settings, args)...)

	for _, format := range formats[r] {
		t.Run(format, func(t *testing.T) {
			request := func(n int) []byte { return r.stored(t, fmt.Sprintf("gateway/requests/%s.%d.json", format, n)) }
			url := gateway.URL + promptPaths[format]
			// The first request fitted, and only sent a job ahead.
			forward(t, url, request(1))
			// The second was cut, and the third used that cut.
			for _, body := range [][]byte{request(2), request(3)} {
				prompt := forward(t, url, body)
				Equal(t, "the prompt is compacted", len(prompt) < len(body), true)
			}
			// The session goes on until it needs a cut of today's, which may start from the release's.
			forward(t, url, Continue(format, request(3), "e", Work("again", 12, 200)))
		})
	}
	checkNoDamage(t, gateway.Log())
}

// forward sends a request through the gateway, checks the prompt that reached the provider, and returns it.
func forward(t *testing.T, url string, body []byte) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(rig.Context(t), http.MethodPost, url, bytes.NewReader(body))
	Must(t, err)
	response, err := http.DefaultClient.Do(request)
	Must(t, err)
	defer response.Body.Close()
	prompt, err := io.ReadAll(response.Body)
	Must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", response.Status, prompt)
	}
	tokens, err := strconv.Atoi(response.Header.Get("Compactd-Tokens-After"))
	Must(t, err)
	Equal(t, "the prompt fits", tokens <= gatewayThreshold, true)

	forwarded := Read(prompt)
	checkValid(t, forwarded)
	Has(t, forwarded.Text("system"), "You keep the orchard's books.")
	Has(t, forwarded.Text(), "Migrate the ledger, and never touch the 2019 rows.", "A-17", "re_77aa")
	asked := Read(body).Of("user")
	Has(t, forwarded.Text("user"), asked[len(asked)-1].Text)
	return prompt
}

// checkNoDamage requires a log with no warning or error.
func checkNoDamage(t *testing.T, log string) {
	t.Helper()
	for line := range strings.Lines(log) {
		// The folder's streams keep their messages for a century, which no worker does by default.
		if strings.Contains(line, "settings differ") {
			continue
		}
		Lacks(t, line, "level=WARN", "level=ERROR")
	}
}
