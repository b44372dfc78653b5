// Package provider knows the model providers' HTTP interfaces: which requests are
// whose, and how each provider refuses a prompt and reports its usage.
package provider

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/transcript"
)

// Provider is one service that answers prompts. Each has a file, and a line in [all].
type Provider struct {
	// Name is the provider's name in messages and logs.
	Name string
	// Flag names its upstream on the command line.
	Flag string
	// MaxBytes is the largest request body that it takes.
	MaxBytes int

	// claims reports whether a request has this provider's marks: its paths, its headers or its credentials.
	claims func(*http.Request, transcript.Format) bool
	// isLogin reports whether a request has the login of one of the provider's subscriptions. It may be nil.
	isLogin func(*http.Request) bool
	// home returns the provider's own base URL for a request. It returns "" if the request
	// does not show which that is, or has no credential of the kind that the provider issues.
	home func(*http.Request) string
	// host is set for a vendor, which has one host for all of its customers.
	host string
	// homePath returns the path at that base URL for the one that the agent sent. It may be nil.
	homePath func(string) string
	// endpoint says what a POST to one of the provider's own paths holds. It may be nil.
	endpoint func(path string) (endpoint, bool)
	// isAt reports whether an upstream that was named for another provider is in fact this one's.
	isAt func(upstream *url.URL) bool
	// standsIn holds, for each format, the vendor whose upstream operators set to this provider.
	standsIn map[transcript.Format]*Provider

	// errorBody is the provider's form of an error, and tooLong the words in which it refuses a long prompt.
	errorBody func(status int, message, code string) any
	tooLong   string
	// errorHeader adds what the provider's errors have in their header. It may be nil.
	errorHeader func(header http.Header, status int)
}

// all lists the providers in the order in which they may claim a request. Clouds
// and logins come first, because they use the vendors' formats and often their paths.
var all = []*Provider{Bedrock, ChatGPT, CodeAssist, Vertex, Azure, Anthropic, Gemini, OpenAI}

// Unknown stands for any provider that the gateway cannot name.
var Unknown = &Provider{Name: "an unknown provider", Flag: "--upstream", errorBody: openAIError}

func (p *Provider) String() string { return p.Name }

// homeIf returns a [Provider.home] for a host that takes the requests with a certain credential.
func homeIf(hasCredential func(*http.Request) bool, host string) func(*http.Request) string {
	return func(r *http.Request) string {
		if !hasCredential(r) {
			return ""
		}
		return "https://" + host
	}
}

func hasHeader(r *http.Request, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return r.Header.Get(name) != "" })
}

func pathHas(r *http.Request, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(r.URL.Path, part) })
}

// bearer returns the token in a request's Authorization header, or "".
func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// inDomain reports whether a URL's host is one of the domains, or lies under one.
func inDomain(upstream *url.URL, domains ...string) bool {
	host := "." + strings.ToLower(upstream.Hostname())
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}
