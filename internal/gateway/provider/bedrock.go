package provider

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Bedrock is Amazon Bedrock, and the other services that take an AWS credential.
var Bedrock = &Provider{
	Name:        "Amazon Bedrock",
	Flag:        "--bedrock-upstream",
	MaxBytes:    25_000_000,
	claims:      claimsBedrock,
	isAt:        func(upstream *url.URL) bool { return inDomain(upstream, "amazonaws.com", "api.aws") },
	home:        bedrockHome,
	endpoint:    bedrockEndpoint,
	errorBody:   bedrockError,
	errorHeader: bedrockErrorType,
	tooLong:     "Input is too long for requested model",
}

var (
	bedrockPaths = regexp.MustCompile(`/model/.+/(?:invoke|converse|count-tokens)|` +
		`/(?:inference-profiles|foundation-models|async-invoke|guardrails?)(?:/|$)`)
	awsCredentials = regexp.MustCompile(`^(?i:bearer +)?(?:AWS4-|ABSK|bedrock-api-key-)`)
	bedrockModel   = regexp.MustCompile(
		`/model/(.+)/(invoke|invoke-with-response-stream|converse|converse-stream|count-tokens)$`,
	)
)

func claimsBedrock(r *http.Request, _ transcript.Format) bool {
	return bedrockPaths.MatchString(r.URL.Path) ||
		awsCredentials.MatchString(r.Header.Get("Authorization")) ||
		awsCredentials.MatchString(r.Header.Get("X-Api-Key")) ||
		hasHeader(r, "X-Amz-Date", "X-Amz-Security-Token") || r.URL.Query().Has("X-Amz-Signature")
}

// bedrockHome knows the region only from a signature. A bearer key does not name one.
func bedrockHome(r *http.Request) string {
	scope, isSigned := scopeOf(r)
	switch {
	case !isSigned, scope.service != "bedrock":
		return ""
	case modelLists.MatchString(r.URL.Path):
		return "https://bedrock." + scope.region + ".amazonaws.com"
	}
	return "https://bedrock-runtime." + scope.region + ".amazonaws.com"
}

func bedrockEndpoint(path string) (e endpoint, found bool) {
	match := bedrockModel.FindStringSubmatch(path)
	if match == nil {
		return e, false
	}
	e = endpoint{Format: transcript.Anthropic, Model: match[1], open: openInvoke}
	switch match[2] {
	case "converse", "converse-stream":
		e.Format = transcript.Converse
		e.open = nil
	case "count-tokens":
		e.IsSideRequest = true
		e.open = openBedrockCount
	}
	return e, true
}

// openInvoke reads only Claude's bodies. Other families of models have their own on the same path.
func openInvoke(route *Route, body rawjson.Value) (Opened, error) {
	if body.Get("anthropic_version") == nil {
		return Opened{}, errors.New("the body is not one for Claude")
	}
	if !transcript.Model(strings.ToLower(route.Model)).IsClaude() {
		route.Model = "claude " + route.Model // an application's profile does not name its model
	}
	return plain(body), nil
}

// openBedrockCount finds either kind of prompt in a request to count its tokens.
func openBedrockCount(route *Route, body rawjson.Value) (Opened, error) {
	input := body.Get("input")
	wrap := func(name string, value rawjson.Value) []byte { return body.With("input", input.With(name, value)) }
	if prompt := input.Get("converse"); prompt.IsObject() {
		route.Format = transcript.Converse
		return Opened{prompt, func(prompt []byte) []byte { return wrap("converse", prompt) }}, nil
	}
	invoke := input.Get("invokeModel")
	prompt, err := base64.StdEncoding.DecodeString(invoke.Get("body").Text())
	if err == nil {
		_, err = openInvoke(route, rawjson.Trim(prompt))
	}
	return Opened{prompt, func(prompt []byte) []byte {
		return wrap("invokeModel", invoke.With("body", rawjson.Quote(base64.StdEncoding.EncodeToString(prompt))))
	}}, err
}

// bedrockError has the message where AWS's SDKs read it, and where those of the vendors do.
func bedrockError(status int, message, code string) any {
	return object{"message": message, "error": object{"message": message, "type": errorType(status), "code": code}}
}

// bedrockErrorType sets the header from which AWS's SDKs take the class of an error.
func bedrockErrorType(header http.Header, status int) {
	kind := "ValidationException"
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		kind = "AccessDeniedException"
	case status >= http.StatusInternalServerError:
		kind = "ServiceUnavailableException"
	}
	header.Set("X-Amzn-Errortype", kind)
}

var converseAPI = &api{
	format:      transcript.Converse,
	usageMember: "usage",
	readUsage:   converseUsage,
	forSummary:  converseForSummary,
	readEvent:   readConverseEvent,
}

func converseUsage(report rawjson.Value) Usage {
	read := count(report.Get("cacheReadInputTokens"))
	written := count(report.Get("cacheWriteInputTokens"))
	return Usage{Prompt: count(report.Get("inputTokens")) + read + written, CacheRead: read, CacheWrite: written}
}

func converseForSummary(body rawjson.Value, tokens int) rawjson.Value {
	if body.Get("toolConfig").Get("toolChoice").Get("auto") == nil {
		body = withoutInner(body, "toolConfig", "toolChoice")
	}
	if config := body.Get("inferenceConfig"); config.IsObject() {
		tokens += count(body.Get("additionalModelRequestFields").Get("thinking").Get("budget_tokens"))
		body = body.With("inferenceConfig", raise(config.Without("stopSequences"), tokens, "maxTokens"))
	}
	return withoutInner(body, "outputConfig", "textFormat")
}

func readConverseEvent(event rawjson.Value, reply *Reply) {
	parts := slices.Collect(event.Get("output").Get("message").Get("content").Elements())
	for _, part := range append(parts, event.Get("delta"), event.Get("start")) {
		reply.Text += part.Get("text").Text()
		reply.CallsTool = reply.CallsTool || part.Get("toolUse") != nil
	}
	reply.noteEnd(event.Get("stopReason"), event.Get("usage").Get("outputTokens"))
}
