package provider

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Route says what a request is.
type Route struct {
	Provider *Provider
	// Upstream is the base URL that the request goes to, or nil.
	Upstream *url.URL
	// Format is "" for a request that holds no transcript.
	Format transcript.Format
	// IsSideRequest is true if the transcript is sent to be counted, or compacted by the provider, and not answered.
	IsSideRequest bool
	// IsCompaction is true for the second of those.
	IsCompaction bool
	// Model is the model that the path names, if it does.
	Model string
}

// api is how requests and responses of one format travel over HTTP. Its vendor's file has it, and [apis] a line.
type api struct {
	format transcript.Format
	// prompts and sideRequests hold the ends of paths; see [Route.IsSideRequest].
	prompts, sideRequests []string
	// compaction is the one of the side requests with which the provider compacts, or "".
	compaction string
	// envelope is a member in which a side request may have its prompt.
	envelope string
	// usageMember holds a response's usage, which readUsage reads.
	usageMember string
	readUsage   func(rawjson.Value) Usage
	// trustsFirstUsage is true if a stream's first report precedes any tool that the provider runs.
	trustsFirstUsage bool
	// forSummary is [Route.ForSummary], given the least limit on the output.
	forSummary func(body rawjson.Value, tokens int) rawjson.Value
	// readEvent adds one event of a stream, or a whole response, to a reply.
	readEvent func(rawjson.Value, *Reply)
}

var apis = []*api{chatAPI, responsesAPI, messagesAPI, geminiAPI}

func apiOf(format transcript.Format) *api {
	return apis[slices.IndexFunc(apis, func(a *api) bool { return a.format == format })]
}

// Unwrap finds the prompt in a request's body, and returns a function that puts another in its place.
func (r Route) Unwrap(body []byte) (prompt []byte, rewrap func([]byte) []byte) {
	if envelope := apiOf(r.Format).envelope; r.IsSideRequest && envelope != "" && rawjson.Check(body) == nil {
		outer := rawjson.Trim(body)
		if inner := outer.Get(envelope); inner.IsObject() {
			return inner, func(prompt []byte) []byte { return outer.With(envelope, prompt) }
		}
	}
	return body, func(prompt []byte) []byte { return prompt }
}

// Route finds a request's format by the end of its path, since a base URL may have a path of its own.
// Its error means that the route has no upstream, and says what to set.
func (u Upstreams) Route(r *http.Request) (route Route, err error) {
	path := strings.TrimSuffix(r.URL.Path, "/")
	// OpenAI's threads have messages too.
	if r.Method == http.MethodPost && !strings.Contains(path, "/threads/") {
		endsPath := func(suffix string) bool { return strings.HasSuffix(path, suffix) }
		for _, a := range apis {
			isSideRequest := slices.ContainsFunc(a.sideRequests, endsPath)
			if isSideRequest || slices.ContainsFunc(a.prompts, endsPath) {
				route.Format = a.format
				route.IsSideRequest = isSideRequest
				route.IsCompaction = a.compaction != "" && endsPath(a.compaction)
			}
		}
	}
	_, afterModels, _ := strings.Cut(path, "/models/")
	route.Model, _, _ = strings.Cut(afterModels, ":")
	route.Provider = providerOf(r, route.Format)

	if isOpenAIFormat(route.Format) && u.prefersOpenAI(r, route.Provider) {
		route.Provider = OpenAI
	}
	route.Upstream, err = u.find(r, route)
	return route, err
}

func providerOf(r *http.Request, format transcript.Format) *Provider {
	for _, p := range all {
		if p.claims(r, format) {
			return p
		}
	}
	return Unknown
}
