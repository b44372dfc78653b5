package gateway

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	. "github.com/compactd/compactd/internal/testkit"
)

const (
	madeUpSecret = "made-up-secret"
	callersToken = "a-token-of-sixteen-bytes"
)

func signingConfig() Config {
	return Config{
		Access: Access{Tokens: map[[sha256.Size]byte]string{HashToken(callersToken): "default"}},
		AWS: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "GATEWAY", SecretAccessKey: madeUpSecret}, nil
		}),
	}
}

func signedFor(service string) []string {
	return []string{
		"Authorization",
		"AWS4-HMAC-SHA256 Credential=CALLER/20260101/us-east-1/" + service + "/aws4_request, Signature=0",
		"X-Amz-Date", "20260101T000000Z", "X-Amz-Security-Token", "CALLERS-SESSION",
		"Content-Type", "application/json", headerToken, callersToken,
	}
}

// mustBeSignedByTheGateway checks a signature as AWS does, without the module that made it.
func mustBeSignedByTheGateway(t *testing.T, r received) {
	t.Helper()
	match := regexp.MustCompile(`Credential=GATEWAY/(\S+), SignedHeaders=(\S+), Signature=(\w+)`).
		FindStringSubmatch(r.Header.Get("Authorization"))
	if match == nil {
		t.Fatalf("the signature is %q", r.Header.Get("Authorization"))
	}
	scope, names, signature := match[1], match[2], match[3]
	Has(t, names, "host", "x-amz-date")
	Lacks(t, fmt.Sprint(r.Header), "CALLER", callersToken)
	headers := r.Header.Clone()
	headers.Set("Host", r.Host)
	lines := []string{
		r.Method, strings.NewReplacer("%", "%25", ":", "%3A").Replace(r.URL.EscapedPath()), r.URL.Query().Encode(),
	}
	for name := range strings.SplitSeq(names, ";") {
		lines = append(lines, name+":"+headers.Get(name))
	}
	canonical := strings.Join(append(lines, "", names, fmt.Sprintf("%x", sha256.Sum256(r.body))), "\n")
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x",
		r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + madeUpSecret)
	for _, text := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	Equal(t, "the signature of "+r.URL.Path, signature, fmt.Sprintf("%x", key))
}

func TestASignedRequestIsSignedAgainOverWhatIsSent(t *testing.T) {
	s, g := start(t, signingConfig())
	invoke := with(long("anthropic"), "anthropic_version", "bedrock-2023-05-31")
	const profile = "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fx"
	for _, c := range []struct {
		method, path, status string
		body                 []byte
	}{
		{http.MethodPost, "/model/claude-v1:0/converse", "unchanged", short("converse")},
		{http.MethodPost, "/model/claude-v1%3A0/converse-stream", "compacted", long("converse")},
		{http.MethodPost, "/_token/" + callersToken + profile + "/invoke", "compacted", invoke},
		{http.MethodPost, "/model/amazon.titan/invoke", "unreadable", []byte(`{"inputText":"a"}`)},
		{http.MethodGet, "/inference-profiles?type=SYSTEM_DEFINED", "passed", nil},
	} {
		request := g.request(t.Context(), c.path, c.body, signedFor("bedrock")...)
		request.Method = c.method
		got := g.do(request)
		if Equal(t, c.path, got.status(), c.status); len(got.attempts) != 1 {
			t.Fatalf("%s: %d attempts: %s", c.path, len(got.attempts), got.text)
		}
		Equal(t, "the path", got.attempts[0].RequestURI, strings.TrimPrefix(c.path, "/_token/"+callersToken))
		mustBeSignedByTheGateway(t, got.attempts[0])
	}

	s.upstream.answerWith(func(w http.ResponseWriter, _ received) {
		write(w, http.StatusBadRequest, `{"message":"Input is too long for requested model."}`)
	})
	got := g.post(pathOf("converse"), long("converse"), signedFor("bedrock")...)
	Equal(t, "it was tried again", len(got.attempts) > 1, true)
	for _, attempt := range got.attempts {
		mustBeSignedByTheGateway(t, attempt)
	}
}

func TestASignedRequestIsRefusedWithTheReasonUnlessTheGatewayMaySignIt(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	allowed := signingConfig()
	for _, c := range []struct {
		config                Config
		path, service, reason string
	}{
		{Config{Access: allowed.Access}, pathOf("converse"), "bedrock", "--sign-aws"},
		{Config{AWS: allowed.AWS}, pathOf("converse"), "bedrock", "a caller with a token"},
		{allowed, pathOf("converse"), "sts", "only requests that ask a model"},
		{allowed, "/async-invoke", "bedrock", "only requests that ask a model"},
		{allowed, "/inference-profiles", "bedrock", "only requests that ask a model"},
	} {
		got := s.gateway(c.config).post(c.path, short("converse"), signedFor(c.service)...)
		Equal(t, c.reason, got.code, http.StatusForbidden)
		Equal(t, "the class", got.header.Get("X-Amzn-Errortype"), "AccessDeniedException")
		Has(t, got.text, c.reason)
		Equal(t, "attempts", len(got.attempts), 0)
	}
}

func TestABedrockKeyIsRelayedAndNeverSignedFor(t *testing.T) {
	_, g := start(t, signingConfig())
	got := g.post(pathOf("converse"), long("converse"), "Authorization", "Bearer ABSKa", headerToken, callersToken)
	Equal(t, "status", got.status(), "compacted")
	Equal(t, "the key", got.attempts[0].Header.Get("Authorization"), "Bearer ABSKa")
}
