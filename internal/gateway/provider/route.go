package provider

import (
	"net/http"
	"net/url"
	"strings"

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
	// Model is the model that the path names, if it does.
	Model string
}

var endpoints = []struct {
	suffix        string
	format        transcript.Format
	isSideRequest bool
}{
	{"/chat/completions", transcript.Chat, false},
	{"/responses", transcript.Responses, false},
	{"/responses/input_tokens", transcript.Responses, true},
	{"/responses/compact", transcript.Responses, true},
	{"/messages", transcript.Anthropic, false},
	{"/messages/count_tokens", transcript.Anthropic, true},
	{":generateContent", transcript.Gemini, false},
	{":streamGenerateContent", transcript.Gemini, false},
	{":countTokens", transcript.Gemini, true},
}

// Route finds a request's format by the end of its path, since a base URL may have a path of its own.
// Its error means that the route has no upstream, and says what to set.
func (u Upstreams) Route(r *http.Request) (route Route, err error) {
	path := strings.TrimSuffix(r.URL.Path, "/")
	// OpenAI's threads have messages too.
	if r.Method == http.MethodPost && !strings.Contains(path, "/threads/") {
		for _, endpoint := range endpoints {
			if strings.HasSuffix(path, endpoint.suffix) {
				route.Format = endpoint.format
				route.IsSideRequest = endpoint.isSideRequest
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
