package provider

import (
	"net/http"
	"net/url"
	"regexp"

	"github.com/compactd/compactd/internal/transcript"
)

// Vertex is Google Cloud's Vertex AI.
var Vertex = &Provider{
	Name:      "Vertex AI",
	Flag:      "--vertex-upstream",
	home:      vertexHome,
	endpoint:  vertexEndpoint,
	claims:    claimsVertex,
	isAt:      func(upstream *url.URL) bool { return vertexHosts.MatchString(upstream.Hostname()) },
	MaxBytes:  30_000_000,
	standsIn:  map[transcript.Format]*Provider{transcript.Gemini: Gemini},
	errorBody: googleError,
	tooLong:   Anthropic.tooLong,
}

var vertexPaths = regexp.MustCompile(`/projects/[^/]+/locations/|/publishers/`)

func claimsVertex(r *http.Request, format transcript.Format) bool {
	// The Gemini API takes a login's token too, on its own paths.
	isGeminiAPI := format == transcript.Gemini || pathHas(r, "/v1beta/")
	return vertexPaths.MatchString(r.URL.Path) || hasGoogleLogin(r) && !isGeminiAPI
}

var vertexHosts = regexp.MustCompile(`aiplatform\.(?:\w+\.rep\.)?googleapis\.com$`)

// vertexLocation admits only a location's name, since that becomes part of a host's.
var vertexLocation = regexp.MustCompile(`^/v\w+/projects/[^/]+/locations/(global|us|eu|[a-z]+-[a-z]+\d{1,2})/`)

func vertexHome(r *http.Request) string {
	match := vertexLocation.FindStringSubmatch(r.URL.Path)
	switch {
	case match == nil, !hasGoogleKey(r):
		return ""
	case match[1] == "global":
		return "https://aiplatform.googleapis.com"
	case match[1] == "us", match[1] == "eu":
		return "https://aiplatform." + match[1] + ".rep.googleapis.com"
	}
	return "https://" + match[1] + "-aiplatform.googleapis.com"
}

// claudeOnVertex names the publisher, since others have other bodies on such paths.
var claudeOnVertex = regexp.MustCompile(`/publishers/anthropic/models/([^/:]+):(?:rawPredict|streamRawPredict)$`)

func vertexEndpoint(path string) (endpoint, bool) {
	match := claudeOnVertex.FindStringSubmatch(path)
	if match == nil {
		return endpoint{}, false
	}
	return endpoint{Format: transcript.Anthropic, Model: match[1], IsSideRequest: match[1] == "count-tokens"}, true
}
