package provider

import (
	"net/http"
	"net/url"
	"regexp"

	"github.com/compactd/compactd/internal/transcript"
)

// Bedrock is Amazon Bedrock, and the other services that take an AWS credential.
var Bedrock = &Provider{
	Name:      "Amazon Bedrock",
	claims:    claimsBedrock,
	isAt:      func(upstream *url.URL) bool { return inDomain(upstream, "amazonaws.com", "api.aws") },
	MaxBytes:  25_000_000,
	errorBody: bedrockError,
	tooLong:   "Input is too long for requested model",
}

var (
	bedrockPaths = regexp.MustCompile(`/model/.+/(?:invoke|converse|count-tokens)|` +
		`/(?:inference-profiles|foundation-models|async-invoke|guardrails?)(?:/|$)`)
	awsCredentials = regexp.MustCompile(`^(?i:bearer +)?(?:AWS4-|ABSK|bedrock-api-key-)`)
)

func claimsBedrock(r *http.Request, _ transcript.Format) bool {
	return bedrockPaths.MatchString(r.URL.Path) ||
		awsCredentials.MatchString(r.Header.Get("Authorization")) ||
		awsCredentials.MatchString(r.Header.Get("X-Api-Key")) ||
		hasHeader(r, "X-Amz-Date", "X-Amz-Security-Token") || r.URL.Query().Has("X-Amz-Signature")
}

// bedrockError has the message where AWS's SDKs read it, and where those of the vendors do.
func bedrockError(status int, message, code string) any {
	return object{"message": message, "error": object{"message": message, "type": errorType(status), "code": code}}
}
