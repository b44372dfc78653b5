package provider

import (
	"fmt"
	"net/url"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func signedIn(region, service string) string {
	return fmt.Sprintf(" | Authorization: AWS4-HMAC-SHA256 Credential=AKID/20260101/%s/%s/aws4_request, Signature=0",
		region, service)
}

func onVertex(location string) string {
	return "POST /v1/projects/p/locations/" + location + "/publishers/anthropic/models/m:rawPredict" + googleLogin
}

// destination is the URL that a request would go to, or "" if it is refused. Nothing is sent.
func destination(u Upstreams, line string) string {
	request := requestOf(line)
	route, err := u.Route(request)
	if err != nil {
		return ""
	}
	if route.RewritePath != nil {
		return route.Upstream.String() + route.RewritePath(request.URL.Path)
	}
	return route.Upstream.String()
}

func TestEachCloudAndLoginHasItsHomeAndARequestCanNameNoOther(t *testing.T) {
	const (
		converse  = "POST /model/m/converse"
		assist    = "POST /v1internal:generateContent"
		elsewhere = " | Host: other.example | X-Forwarded-Host: other.example | Forwarded: host=other.example"
	)
	for line, want := range map[string]string{
		converse + signedIn("us-east-1", "bedrock"):     "https://bedrock-runtime.us-east-1.amazonaws.com",
		converse + signedIn("us-gov-west-1", "bedrock"): "https://bedrock-runtime.us-gov-west-1.amazonaws.com",

		"GET /inference-profiles" + signedIn("eu-west-3", "bedrock"): "https://bedrock.eu-west-3.amazonaws.com",

		converse + " | Authorization: Bearer ABSKa":           "",
		converse + signedIn("us-east-1", "s3"):                "",
		converse + signedIn("other.example#", "bedrock"):      "",
		converse + signedIn("us-east-1.elb", "bedrock"):       "",
		converse + signedIn("s3-website-1", "bedrock"):        "",
		converse + signedIn("us-east-1@other:443", "bedrock"): "",

		onVertex("global"):           "https://aiplatform.googleapis.com",
		onVertex("eu"):               "https://aiplatform.eu.rep.googleapis.com",
		onVertex("europe-west12"):    "https://europe-west12-aiplatform.googleapis.com",
		onVertex("other.example%23"): "",
		onVertex("a.us-east5"):       "",
		onVertex("us-east5%40other"): "",
		onVertex("us-east5%0A"):      "",

		assist + googleLogin: "https://cloudcode-pa.googleapis.com",
		assist + openAIKey:   "",

		"POST /v1/responses" + chatGPTLogin:                "https://chatgpt.com/backend-api/codex/responses",
		"POST /responses/compact" + chatGPTLogin:           "https://chatgpt.com/backend-api/codex/responses/compact",
		"POST /backend-api/codex/responses" + chatGPTLogin: "https://chatgpt.com/backend-api/codex/responses",
		"POST /backend-api/codex/responses" + openAIKey:    "",

		"POST /openai/deployments/other.example/chat/completions | Api-Key: k": "",
	} {
		Equal(t, line, destination(Upstreams{}, line), want)
		Equal(t, line+elsewhere, destination(Upstreams{}, line+elsewhere), want)
	}
}

func TestChatGPTsPathIsChangedOnlyForAnUpstreamThatIsItsBareHost(t *testing.T) {
	bare, withPath := &url.URL{Scheme: "http", Host: "relay"}, &url.URL{Scheme: "http", Host: "relay", Path: "/codex"}
	const line = "POST /v1/responses" + chatGPTLogin
	Equal(t, "its own", destination(Upstreams{ChatGPT: bare}, line), "http://relay/backend-api/codex/responses")
	Equal(t, "with a path", destination(Upstreams{ChatGPT: withPath}, line), "http://relay/codex")
	Equal(t, "every provider's", destination(Upstreams{Unknown: bare}, line), "http://relay")
}
