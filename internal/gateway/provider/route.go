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
	// RewritePath turns the agent's path into the upstream's. It is nil if they are the same.
	RewritePath func(string) string
	endpoint
}

// endpoint says what the requests to a path hold.
type endpoint struct {
	// Format is "" for a request that holds no transcript.
	Format transcript.Format
	// IsSideRequest is true if the transcript is sent to be counted, or compacted by the provider, and not answered.
	IsSideRequest bool
	// Model is the model that the path or the envelope names, if one does.
	Model string
	// open is nil if the body is the prompt.
	open opener
}

// opener finds the prompt in a body, and notes in the route what the rest of the body says of it.
type opener func(*Route, rawjson.Value) (Opened, error)

// Opened is a prompt, and the way to put another into whatever it was wrapped in.
type Opened struct {
	Prompt []byte
	Wrap   func(prompt []byte) []byte
}

func plain(body []byte) Opened { return Opened{body, func(prompt []byte) []byte { return prompt }} }

// inMember is for a prompt that may be a member of the body.
func inMember(name string) opener {
	return func(_ *Route, body rawjson.Value) (Opened, error) {
		inner := body.Get(name)
		if !inner.IsObject() {
			return plain(body), nil
		}
		return Opened{inner, func(prompt []byte) []byte { return body.With(name, prompt) }}, nil
	}
}

// Open finds the prompt in a request's body. That may change the route's format and model.
func (r *Route) Open(body []byte) (Opened, error) {
	if r.open == nil {
		return plain(body), nil
	}
	if err := rawjson.Check(body); err != nil {
		return Opened{}, err
	}
	return r.open(r, rawjson.Trim(body))
}

// api is how requests and responses of one format travel over HTTP. Its vendor's file has it, and [apis] a line.
type api struct {
	format transcript.Format
	// prompts and sideRequests hold the ends of paths; see [Route.IsSideRequest].
	prompts, sideRequests []string
	// openSideRequest is set if those may wrap their prompt.
	openSideRequest opener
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

var apis = []*api{chatAPI, responsesAPI, messagesAPI, geminiAPI, converseAPI}

func apiOf(format transcript.Format) *api {
	return apis[slices.IndexFunc(apis, func(a *api) bool { return a.format == format })]
}

func endpointIn(a *api, path string) (e endpoint, found bool) {
	endsPath := func(suffix string) bool { return strings.HasSuffix(path, suffix) }
	e.Format = a.format
	_, afterModels, _ := strings.Cut(path, "/models/")
	e.Model, _, _ = strings.Cut(afterModels, ":")
	if e.IsSideRequest = slices.ContainsFunc(a.sideRequests, endsPath); e.IsSideRequest {
		e.open = a.openSideRequest
	}
	return e, e.IsSideRequest || slices.ContainsFunc(a.prompts, endsPath)
}

func endpointOf(r *http.Request) endpoint {
	path := strings.TrimSuffix(r.URL.Path, "/")
	// OpenAI's threads have messages too.
	if r.Method != http.MethodPost || strings.Contains(path, "/threads/") {
		return endpoint{}
	}
	for _, p := range all {
		if p.endpoint == nil {
			continue
		}
		if e, found := p.endpoint(path); found {
			return e
		}
	}
	for _, a := range apis {
		if e, found := endpointIn(a, path); found {
			return e
		}
	}
	return endpoint{}
}

// Route finds a request's format by the end of its path, since a base URL may have a path of its own.
// Its error means that the route has no upstream, and says what to set.
func (u Upstreams) Route(r *http.Request) (route Route, err error) {
	route.endpoint = endpointOf(r)
	route.Provider = Unknown
	if at := slices.IndexFunc(all, func(p *Provider) bool { return p.claims(r, route.Format) }); at >= 0 {
		route.Provider = all[at]
	}
	if isOpenAIFormat(route.Format) && u.prefersOpenAI(r, route.Provider) {
		route.Provider = OpenAI
	}
	route.Upstream, err = u.find(r, route)
	if err == nil && !u.takesAgentsPath(route.Upstream) {
		route.RewritePath = route.Provider.homePath
	}
	return route, err
}

// takesAgentsPath is true of an upstream that serves all providers, has a path of its own,
// or is a proxy for OpenAI's API too.
func (u Upstreams) takesAgentsPath(upstream *url.URL) bool {
	isProxy := u[OpenAI] != nil && *upstream == *u[OpenAI] && At(upstream) == nil
	return upstream == u[Unknown] || strings.Trim(upstream.Path, "/") != "" || isProxy
}
