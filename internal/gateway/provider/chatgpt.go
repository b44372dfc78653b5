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
