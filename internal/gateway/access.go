package gateway

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/provider"
)

// Access says who may use the gateway, and as which tenant. The zero value admits only programs on this machine.
type Access struct {
	// Tokens maps the hash of each token to its tenant; see [HashToken]. Unless it is nil, every request needs one.
	Tokens map[[sha256.Size]byte]string
	// TrustNetwork admits requests from other machines, with no token.
	TrustNetwork bool
	// Hosts are public names under which those machines know the gateway; see [IsOwnName].
	Hosts []string
	// Tenant is the tenant of a request that has no token: "default".
	Tenant string
	// AllowThreshold and AllowTenant let a request's headers set those. A token's tenant always wins.
	AllowThreshold, AllowTenant bool
}

// HashToken returns a token's key in [Access.Tokens]. Looking up a hash tells a guesser nothing by its timing.
func HashToken(token string) [sha256.Size]byte { return sha256.Sum256([]byte(token)) }

// SetTokens replaces those of [Access]. With an empty map, nobody is admitted.
func (g *Gateway) SetTokens(tokens map[[sha256.Size]byte]string) { g.tokens.Store(&tokens) }

// caller is who sent a request, and what they asked of the gateway.
type caller struct {
	tenant    string
	threshold int
	// setsThreshold is true if a header did so, which beats the policy.
	setsThreshold bool
	label         string
	bypasses      bool
	hasToken      bool
	// credential is a hash of the one for the provider, or nil.
	credential []byte
}

// tokenPath starts a base URL that carries its token, for an agent that cannot set a header.
const tokenPath = "/_token/"

// cutToken returns a request's token, and the request without a token in its path.
func cutToken(r *http.Request) (*http.Request, string) {
	rest, inPath := strings.CutPrefix(r.URL.EscapedPath(), tokenPath)
	if !inPath {
		return r, r.Header.Get(headerToken)
	}
	token, path, _ := strings.Cut(rest, "/")
	r = r.Clone(r.Context())
	r.URL.RawPath = "/" + path
	// Both are parts of a path that is known to be well escaped.
	r.URL.Path, _ = url.PathUnescape(r.URL.RawPath)
	token, _ = url.PathUnescape(token)
	return r, token
}

func (g *Gateway) admit(r *http.Request, token string) (caller, *refusal) {
	access := g.config.Access
	tokens := *g.tokens.Load()
	tenantOfToken, hasToken := tokens[HashToken(token)]
	hops := strings.Join(r.Header.Values(headerHop), ",")
	switch {
	case tokens != nil && !hasToken:
		const advice = "send it as " + headerToken + ", or put " + tokenPath + "TOKEN in the base URL"
		return caller{}, &refusal{http.StatusUnauthorized, "the token is missing or unknown; " + advice}
	case !hasToken && isFromWebPage(r):
		return caller{}, forbidden("requests from web pages are refused")
	case !hasToken && !access.TrustNetwork && !IsLoopback(r.Host):
		// A web page can point its own host name at this machine, and then needs no Origin.
		return caller{}, forbidden("the request is not addressed to localhost or a loopback address")
	case !hasToken && mayHideOrigin(r) && !IsOwnName(r.Host, access.Hosts):
		return caller{}, forbidden("the request is addressed to a name that a web page could own; " +
			"pass that name as --allow-hosts")
	case r.Method == http.MethodConnect, !strings.HasPrefix(r.URL.Path, "/"), climbs(r.URL.Path):
		return caller{}, badRequest("the request must have a plain path, which is added to the upstream's")
	case strings.Contains(hops, g.id):
		return caller{}, &refusal{http.StatusLoopDetected, "the upstream leads back to this gateway"}
	}

	c := caller{tenant: cmp.Or(tenantOfToken, access.Tenant), threshold: g.config.Threshold, label: labelOf(r)}
	c.hasToken = hasToken
	c.credential = provider.Credential(r)
	c.bypasses = hops != "" || !slices.Contains([]string{"", "0", "false"}, r.Header.Get(headerBypass))
	if asked := r.Header.Get(headerTenant); asked != "" && asked != c.tenant {
		if !access.AllowTenant || hasToken {
			return c, notAllowed(headerTenant)
		}
		if err := events.CheckName("tenant", asked); err != nil {
			return c, badRequest(err.Error())
		}
		c.tenant = asked
	}
	if asked := r.Header.Get(headerThreshold); asked != "" {
		if !access.AllowThreshold {
			return c, notAllowed(headerThreshold)
		}
		threshold, err := strconv.Atoi(asked)
		if err != nil || threshold <= 0 || threshold > events.MaxTokens {
			const mistake = "%s is %.32q; it must be a positive number of tokens"
			return c, badRequest(fmt.Sprintf(mistake, headerThreshold, asked))
		}
		c.threshold, c.setsThreshold = threshold, true
	}
	return c, nil
}

func notAllowed(header string) *refusal {
	return forbidden("this gateway does not let a request set " + header)
}

// isFromWebPage goes by headers that browsers add and scripts cannot remove. Node sends Sec-Fetch-Mode too.
func isFromWebPage(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return r.Header.Get("Origin") != "" || site != "" && site != "none"
}

// mayHideOrigin reports whether a browser would send the request to its
// page's own host without either of those headers.
func mayHideOrigin(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

// privateDomains cannot be registered on the internet. Kubernetes names its services under the last.
var privateDomains = []string{".localhost", ".local", ".internal", ".home.arpa", ".svc"}

// IsOwnName reports whether a host, with or without a port, is among the allowed
// ones, or else is one that no stranger's web page can have: an address or a private name.
func IsOwnName(address string, allowed []string) bool {
	host := strings.ToLower((&url.URL{Host: address}).Hostname())
	return net.ParseIP(host) != nil || !strings.Contains(host, ".") ||
		slices.ContainsFunc(privateDomains, func(domain string) bool { return strings.HasSuffix(host, domain) }) ||
		slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(name, host) })
}

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// climbs reports whether a path could lead out of the upstream's own.
func climbs(path string) bool {
	return slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' }), "..")
}

func labelOf(r *http.Request) string {
	for _, name := range sessionHeaders {
		if label := r.Header.Get(name); label != "" {
			return shortLabel(label)
		}
	}
	return ""
}

// shortLabel bounds a name that the caller chose, since it goes into spans and the page.
func shortLabel(text string) string {
	const mostBytes = 128
	return strings.ToValidUTF8(text[:min(len(text), mostBytes)], "")
}
