package gateway

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/room"
	. "github.com/compactd/compactd/internal/testkit"
)

func twoTokens() map[[sha256.Size]byte]string {
	return map[[sha256.Size]byte]string{HashToken("acme-token"): "acme", HashToken("globex-token"): "globex"}
}

func TestWhoIsAdmittedAndAsWhichTenant(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	tokens := Access{Tokens: twoTokens(), AllowTenant: true}
	open := Access{AllowTenant: true, AllowThreshold: true}
	trusted := Access{TrustNetwork: true, Tenant: "team"}
	type headers = []string
	for name, c := range map[string]struct {
		access  Access
		base    string
		headers headers
		code    int
		tenant  string
	}{
		"a local program":       {code: 200, tenant: "default"},
		"localhost":             {headers: headers{"Host", "LocalHost:1"}, code: 200, tenant: "default"},
		"IPv6 loopback":         {headers: headers{"Host", "[::1]:1"}, code: 200, tenant: "default"},
		"Node's fetch":          {headers: headers{"Sec-Fetch-Mode", "cors"}, code: 200, tenant: "default"},
		"a web page":            {headers: headers{"Origin", "https://page.test"}, code: 403},
		"a sandboxed page":      {headers: headers{"Origin", "null"}, code: 403},
		"a page with no Origin": {headers: headers{"Sec-Fetch-Site", "cross-site"}, code: 403},
		"a rebound name":        {headers: headers{"Host", "localhost.page.test"}, code: 403},
		"a trusted network":     {trusted, "", headers{"Host", "gateway.test"}, 200, "team"},
		"a page on that":        {trusted, "", headers{"Origin", "https://page.test"}, 403, ""},
		"no token":              {access: tokens, code: 401},
		"a wrong token":         {tokens, "", headers{"Compactd-Token", "acme"}, 401, ""},
		"a token":               {tokens, "", headers{"Compactd-Token", "acme-token", "Host", "a.test"}, 200, "acme"},
		"a token in the path":   {tokens, "/_token/globex-token", nil, 200, "globex"},
		"another's tenant":      {tokens, "/_token/acme-token", headers{"Compactd-Tenant", "globex"}, 403, ""},
		"a tenant, unasked":     {headers: headers{"Compactd-Tenant", "acme"}, code: 403},
		"a tenant, allowed":     {open, "", headers{"Compactd-Tenant", "acme"}, 200, "acme"},
		"a wildcard tenant":     {open, "", headers{"Compactd-Tenant", "a.>"}, 400, ""},
		"a threshold, unasked":  {headers: headers{"Compactd-Threshold", "9000"}, code: 403},
		"a threshold of 0":      {open, "", headers{"Compactd-Threshold", "0"}, 400, ""},
		"a threshold in words":  {open, "", headers{"Compactd-Threshold", "9k"}, 400, ""},
		"a socket":              {headers: headers{"Connection", "Upgrade", "Upgrade", "websocket"}, code: 426},
	} {
		g := s.gateway(Config{Access: c.access})
		got := g.post(c.base+"/v1/responses", short("responses"), c.headers...)
		Equal(t, name, got.code, c.code)
		if got.code == http.StatusOK {
			Equal(t, name+": tenant", g.Sessions.Recent(1)[0].Tenant, c.tenant)
			Equal(t, name+": path", got.attempts[0].RequestURI, "/v1/responses")
			continue
		}
		Equal(t, name+": attempts", len(got.attempts), 0)
		Equal(t, name+": status", got.status(), "refused")
		if c.code != http.StatusUpgradeRequired {
			for _, path := range []string{"/v1/compact", "/v1/models"} {
				Equal(t, name+": "+path, g.post(c.base+path, nil, c.headers...).code, c.code)
			}
		}
	}
}

func TestTenantsShareNeitherPrefixesNorJobs(t *testing.T) {
	s, g := start(t, Config{Access: Access{Tokens: twoTokens()}})
	for _, tenant := range []string{"acme", "globex"} {
		jobs := s.watch("compact.request.*." + tenant + ".>")
		got := g.post(pathOf("chat"), long("chat"), "Compactd-Token", tenant+"-token")
		Equal(t, "status", got.status(), "compacted")
		Equal(t, "jobs of "+tenant, len(jobs()), 1)
	}
}

// sendLine sends a request line as it is, which an HTTP client would tidy.
func (r *replica) sendLine(line, host string) int {
	conn := r.dial()
	_, err := fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\nX-Forwarded-Host: %[2]s\r\n\r\n", line, host)
	Must(r.t, err)
	return r.codeFrom(conn)
}

func TestNothingInARequestChoosesTheUpstream(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	decoy := newUpstream(t)
	other := decoy.url.Host
	g := s.gateway(Config{Upstreams: allAt(parseURL(t, s.upstream.url.String()+"/base"))})
	// An empty path means that the request is refused.
	for line, path := range map[string]string{
		"GET /v1/models":                     "/base/v1/models",
		"GET http://" + other + "/v1/models": "/base/v1/models",
		"GET //" + other + "/x":              "/base//" + other + "/x",
		"GET /@" + other + "/x":              "/base/@" + other + "/x",
		"GET /_token/t//" + other:            "/base//" + other,
		"CONNECT " + other:                   "",
		"GET http:" + other:                  "",
		"GET /../admin":                      "",
		"GET /v1/%2e%2E/%2e%2e/admin":        "",
		"GET /v1/..%2f..%2fadmin":            "",
		"GET /v1/..%5cadmin":                 "",
		"GET /_token/t/../admin":             "",
	} {
		code := g.sendLine(line, other)
		arrived := s.upstream.take()
		if path == "" {
			Equal(t, line, code, http.StatusBadRequest)
			Equal(t, line+": attempts", len(arrived), 0)
		} else {
			Equal(t, line, arrived[0].Host+arrived[0].RequestURI, s.upstream.url.Host+path)
		}
	}
	s.upstream.answerWith(func(w http.ResponseWriter, r received) {
		http.Redirect(w, r.Request, decoy.url.String(), http.StatusTemporaryRedirect)
	})
	Equal(t, "a redirect is relayed", g.sendLine("GET /v1/models", other), http.StatusTemporaryRedirect)
	Equal(t, "requests to the other server", len(decoy.take()), 0)
}

func TestAZipBombIsRefusedAndGivesBackItsShare(t *testing.T) {
	const inflight = 2 << 20
	_, g := start(t, Config{MaxBodyBytes: 1 << 20, MaxInflightBytes: inflight})
	for _, encoding := range []string{"gzip", "zstd"} {
		// If it were unpacked whole, it would not fit among the bytes in flight.
		bomb := compress(t, encoding, bytes.Repeat([]byte(" "), 4*inflight))
		got := g.post(pathOf("chat"), bomb, "Content-Encoding", encoding)
		Equal(t, "code", got.code, http.StatusBadRequest)
		Has(t, got.text, "limit of 1 MiB")
		Equal(t, "attempts", len(got.attempts), 0)
	}
	Equal(t, "nothing is held", g.room.Held(), 0)
}

func TestABodyCountsAmongTheBytesInFlightWhileTheProviderHasNotAnswered(t *testing.T) {
	const inflight = 1 << 20
	s, g := start(t, Config{MaxInflightBytes: inflight})
	body := short("chat")
	s.upstream.answerWith(func(http.ResponseWriter, received) {
		Equal(t, "its room is held", g.room.Held() >= int64(len(body)), true)
	})
	g.ask("chat", body)
	Equal(t, "nothing is held afterwards", g.room.Held(), 0)
}

func TestWithTooManyBytesInFlightARequestWaitsAndIsToldToRetry(t *testing.T) {
	const inflight = 1 << 20
	s, g := start(t, Config{MaxInflightBytes: inflight})
	synctest.Test(t, func(t *testing.T) {
		g.room = room.New(inflight)
		Must(t, g.room.Enter("default").Take(t.Context(), inflight*3/4))
		Must(t, g.room.Enter("default").Take(t.Context(), inflight))
		for _, path := range []string{pathOf("chat"), "/v1/compact"} {
			started := time.Now()
			got := httptest.NewRecorder()
			g.ServeHTTP(got, httptest.NewRequest(http.MethodPost, g.server.URL+path, bytes.NewReader(short("chat"))))
			Equal(t, "the wait, on a fake clock", time.Since(started), 30*time.Second)
			Equal(t, path+": code", got.Code, http.StatusServiceUnavailable)
			Equal(t, path+": Retry-After", got.Header().Get("Retry-After"), "1")
			Has(t, got.Body.String(), "too many bytes are in flight")
		}
	})
	Equal(t, "attempts", len(s.upstream.take()), 0)
	g.room = room.New(inflight)
	g.ask("chat", short("chat"), "unchanged")
}

func TestAPageThatPointsItsOwnNameAtATrustingGatewayIsRefused(t *testing.T) {
	_, g := start(t, Config{Access: Access{TrustNetwork: true, Hosts: []string{"Gateway.example.com"}}})
	for host, want := range map[string]int{
		"page.example.com:8471":        http.StatusForbidden,
		"localhost.example.com":        http.StatusForbidden,
		"10.0.0.7.example.com":         http.StatusForbidden,
		"gateway.example.com:8471":     http.StatusOK,
		"10.0.0.7:8471":                http.StatusOK,
		"[fd00::7]:8471":               http.StatusOK,
		"gateway:8471":                 http.StatusOK,
		"gateway.ns.svc.cluster.local": http.StatusOK,
	} {
		// A browser sends no Origin with a GET to the page's own host.
		request := g.request(t.Context(), "/v1/models", nil, "Host", host)
		request.Method = http.MethodGet
		Equal(t, host, g.do(request).code, want)
	}
}

func TestARequestWithNoUpstreamGoesNowhere(t *testing.T) {
	_, g := start(t, Config{})
	delete(g.config.Upstreams, provider.Unknown)
	got := g.post("/model/anthropic.claude-x/invoke", short("anthropic"), "Authorization", "Bearer ABSK-secret")
	Equal(t, "attempts", len(got.attempts), 0)
	Equal(t, "status", got.status(), "refused")
	Has(t, got.text, "Amazon Bedrock", "--upstream")
	Lacks(t, got.text+g.log.String(), "ABSK-secret")
}

func TestWhatIsMadeFromAPrivatePrefixIsPrivate(t *testing.T) {
	_, g := start(t, Config{})
	withID := replace(long("responses"), `"role":"user"`, `"role":"user","id":"FIRST-CALLER"`)
	send := func(body []byte, key string) reply { return g.post(pathOf("responses"), body, "Authorization", key) }
	Equal(t, "the first cut", send(withID, "first").status(), "compacted")
	// The agent has dropped its ids, so nothing is left out of the next cut's own turns.
	later := regexp.MustCompile(`"id":"\w+",`).ReplaceAll(grow("responses", long("responses"), "more", 12, work), nil)
	Equal(t, "the second cut", send(later, "first").status(), "compacted")
	other := send(later, "other")
	Equal(t, "another caller's", other.status(), "compacted")
	Lacks(t, string(other.forwarded), "FIRST-CALLER")
}
