package provider

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// CodeAssist is the backend that Gemini CLI uses with a Google login.
var CodeAssist = &Provider{
	Name:      "Gemini Code Assist",
	Flag:      "--code-assist-upstream",
	home:      homeIf(hasGoogleLogin, codeAssistHost),
	endpoint:  codeAssistEndpoint,
	claims:    claimsCodeAssist,
	isAt:      func(upstream *url.URL) bool { return inDomain(upstream, codeAssistHost) },
	isLogin:   func(r *http.Request) bool { return pathHas(r, "/v1internal") },
	MaxBytes:  Gemini.MaxBytes,
	errorBody: googleError,
	tooLong:   Gemini.tooLong,
}

func claimsCodeAssist(r *http.Request, _ transcript.Format) bool {
	return pathHas(r, "/v1internal:", "/v1internal/")
}

const codeAssistHost = "cloudcode-pa.googleapis.com"

func codeAssistEndpoint(path string) (e endpoint, found bool) {
	e, found = endpointIn(geminiAPI, path)
	e.open = func(route *Route, body rawjson.Value) (Opened, error) {
		route.Model = body.Get("model").Text()
		return inMember("request")(route, body)
	}
	return e, found && strings.Contains(path, "/v1internal:")
}
