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
	claims:    claimsVertex,
	isAt:      func(upstream *url.URL) bool { return vertexHosts.MatchString(upstream.Hostname()) },
	MaxBytes:  30_000_000,
	standsIn:  vertexStandsIn,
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

func vertexStandsIn(format transcript.Format) *Provider {
	if format == transcript.Gemini {
		return Gemini
	}
	return nil
}
