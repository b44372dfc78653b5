//go:build unix

package test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestTokensAndThePolicyAreReadAgainWhenTheyChange(t *testing.T) {
	t.Parallel()
	const token = "0123456789abcdef"
	tokens := rig.TempFile(t, []byte("acme "+token))
	rules := rig.TempFile(t, []byte("[[rule]]\ntenant = 'acme'\nshare = 0"))
	g := rig.StartGateway(t, newMirror(t).url, "--threshold=3000", "--tokens", tokens, "--policy", rules)
	gets := func(want string) func() bool {
		return func() bool {
			got, err := tryPrompt(t.Context(), g.URL+"/_token/"+token, "chat", work("w"))
			return got.status == want && (err == nil) == (want != "refused")
		}
	}
	Equal(t, "that the tenant is left out", gets("unchanged")(), true)

	rig.WriteFile(t, rules, []byte("[[rule]]\nshare = 'all'"))
	Must(t, g.Process.Process.Signal(syscall.SIGHUP))
	g.Await(t, `(has a mistake)`)
	Equal(t, "that a bad file changes nothing", gets("unchanged")(), true)

	rig.WriteFile(t, rules, nil)
	rig.Eventually(t, "the session is turned on", gets("compacted"))
	Has(t, metricsOf(g), `mode="off"`, `mode="on"`, `tenant="acme"`)
	rig.WriteFile(t, tokens, []byte("# acme "+token+"\nglobex short"))
	rig.Eventually(t, "the last token is revoked, despite a mistake", gets("refused"))
	code, _ := get(g.URL + "/v1/models")
	Equal(t, "the answer to no token", code, http.StatusUnauthorized)
}

func TestAGatewayServesTLS(t *testing.T) {
	t.Parallel()
	// Its certificate is for 127.0.0.1, and its client trusts it.
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	pair := issuer.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	Must(t, err)
	g := rig.StartGateway(t, newMirror(t).url, "--threshold=3000",
		"--tls-cert", rig.TempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})),
		"--tls-key", rig.TempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	Has(t, g.URL, "https://")
	response, err := issuer.Client().Post(g.URL+"/v1/chat/completions", "", strings.NewReader(string(work("w"))))
	Must(t, err)
	defer response.Body.Close()
	Equal(t, "the status", response.Header.Get("Compactd-Status"), "compacted")
}

func TestACutsLogLineLeadsToWhatItsJobRemoved(t *testing.T) {
	t.Parallel()
	broker := rig.Server(t)
	rig.Worker(t, broker, worker.Config{})
	g := rig.StartGateway(t, newMirror(t).url, "--threshold=3000", "--wait=1m", "--nats", broker)
	rig.Eventually(t, "it is connected", func() bool { return isConnected(g) })
	sendChat(t, g.URL, work("w"), "compacted")
	job := g.Await(t, `compacted .*job=(\S+) `)

	shown := rig.Publisher(t, "explain", job, "--nats", broker).Exits(t, 0).Out
	Has(t, shown, "result: ", " tokens by ")
	page := filepath.Join(t.TempDir(), "job.html")
	rig.Publisher(t, "explain", job, "--nats", broker, "--html", page).Exits(t, 0)
	Has(t, rig.ReadFile(t, page), "cut to a stub")
}
