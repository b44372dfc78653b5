package provider

import (
	"net/http"
	"net/url"

	"github.com/compactd/compactd/internal/transcript"
)

// CodeAssist is the backend that Gemini CLI uses with a Google login.
var CodeAssist = &Provider{
	Name:      "Gemini Code Assist",
	claims:    claimsCodeAssist,
	isAt:      func(upstream *url.URL) bool { return inDomain(upstream, "cloudcode-pa.googleapis.com") },
	isLogin:   func(r *http.Request) bool { return pathHas(r, "/v1internal") },
	MaxBytes:  Gemini.MaxBytes,
	errorBody: googleError,
	tooLong:   Gemini.tooLong,
}

func claimsCodeAssist(r *http.Request, _ transcript.Format) bool {
	return pathHas(r, "/v1internal:", "/v1internal/")
}
