package provider

import (
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestOnlyRequestsToAskOrListModelsAreSignedAgain(t *testing.T) {
	for _, c := range []struct {
		request, scope string
		want           bool
	}{
		{"POST /model/m/converse", "us-east-1/bedrock", true},
		{"POST /model/m/invoke-with-response-stream", "us-gov-west-1/bedrock", true},
		{"GET /inference-profiles", "eu-west-3/bedrock", true},
		{"DELETE /inference-profiles/p", "eu-west-3/bedrock", false},
		{"POST /async-invoke", "us-east-1/bedrock", false},
		{"GET /guardrails", "us-east-1/bedrock", false},
		{"POST /model/m/converse", "us-east-1/s3", false},
		{"POST /model/m/converse", "host.test/bedrock", false},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		r := httptest.NewRequestWithContext(t.Context(), method, path, nil)
		r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=KEY/20260101/"+c.scope+"/aws4_request, Signature=0")
		Equal(t, "that it is signed", IsSigned(r), true)
		err := Route{endpoint: endpointOf(r)}.CheckSignable(r)
		Equal(t, c.request+" for "+c.scope, err == nil, c.want)
	}
}
