package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// A SigV4 signature covers the host and the body, and the gateway changes both. So a
// signed request can only be signed again, and then it spends the gateway's own account.

// scope is what a signature says of itself. The gateway cannot check it.
type scope struct{ keyID, region, service string }

// signature admits only a region's name, since that becomes part of a host's.
var signature = regexp.MustCompile(
	`^AWS4-HMAC-SHA256 +Credential=([\w-]+)/\d{8}/([a-z]{2}(?:-[a-z]+){1,2}-\d)/([a-z-]+)/aws4_request\b`)

func scopeOf(r *http.Request) (s scope, found bool) {
	match := signature.FindStringSubmatch(r.Header.Get("Authorization"))
	if match == nil {
		return s, false
	}
	return scope{keyID: match[1], region: match[2], service: match[3]}, true
}

// IsSigned reports whether a request has an AWS signature of any kind.
func IsSigned(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-") || r.URL.Query().Has("X-Amz-Signature")
}

var (
	signedServices = []string{"bedrock", "bedrock-mantle", "aws-external-anthropic"}
	modelLists     = regexp.MustCompile(`^/(?:inference-profiles|foundation-models)(?:/|$)`)
)

// CheckSignable fails for a signed request that does anything but ask a model or list models.
// The gateway's own role may be allowed much more, which its callers must not borrow.
func (r Route) CheckSignable(request *http.Request) error {
	s, found := scopeOf(request)
	switch {
	case !found:
		return errors.New("only a SigV4 signature in the Authorization header, for one region, can be made again")
	case !slices.Contains(signedServices, s.service),
		r.Format == "" && (request.Method != http.MethodGet || !modelLists.MatchString(request.URL.Path)):
		return errors.New("the gateway signs only requests that ask a model, or list models")
	}
	return nil
}

// Sign replaces a request's signature with one by the given credentials, over the body that it now has.
func Sign(out *http.Request, body []byte, own aws.CredentialsProvider) error {
	s, _ := scopeOf(out)
	credentials, err := own.Retrieve(out.Context())
	if err != nil {
		return fmt.Errorf("the gateway has no AWS credentials: %w", err)
	}
	sum := sha256.Sum256(body)
	payload := hex.EncodeToString(sum[:])
	// Only these are signed, since proxies on the way may change any other header.
	all := out.Header
	out.Header = http.Header{"X-Amz-Content-Sha256": {payload}}
	for name, values := range all {
		if name == "Content-Type" || strings.HasPrefix(name, "X-Amzn-Bedrock-") {
			out.Header[name] = values
		}
	}
	err = v4.NewSigner().SignHTTP(out.Context(), credentials, out, payload, s.service, s.region, time.Now())
	maps.DeleteFunc(all, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Amz-") })
	maps.Copy(all, out.Header)
	out.Header = all
	return err
}
