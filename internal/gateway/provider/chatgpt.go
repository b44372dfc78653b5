package provider

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/compactd/compactd/internal/transcript"
)

// ChatGPT is the backend that Codex uses with a ChatGPT login.
var ChatGPT = &Provider{
	Name:      "ChatGPT",
	Flag:      "--chatgpt-upstream",
	home:      homeIf(hasChatGPTLogin, "chatgpt.com"),
	homePath:  codexPath,
	claims:    claimsChatGPT,
	isLogin:   func(r *http.Request) bool { return claimsChatGPT(r, "") },
	isAt:      isAtChatGPT,
	MaxBytes:  OpenAI.MaxBytes,
	errorBody: openAIError,
	tooLong:   OpenAI.tooLong,
}

func claimsChatGPT(r *http.Request, _ transcript.Format) bool {
	return hasHeader(r, "Chatgpt-Account-Id") || pathHas(r, chatGPTPath)
}

const chatGPTPath = "/backend-api/"

func isAtChatGPT(upstream *url.URL) bool {
	return inDomain(upstream, "chatgpt.com") || strings.Contains(upstream.Path, chatGPTPath)
}

// hasChatGPTLogin knows the login by its account, and by its token, which is a JWT.
func hasChatGPTLogin(r *http.Request) bool {
	return hasHeader(r, "Chatgpt-Account-Id") && strings.HasPrefix(bearer(r), "eyJ")
}

// codexPath turns the path of a base URL that is meant for OpenAI's API into the backend's own.
func codexPath(path string) string {
	if strings.Contains(path, chatGPTPath) {
		return path
	}
	return chatGPTPath + "codex" + strings.TrimPrefix(path, "/v1")
}
