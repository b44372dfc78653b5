package gateway

import (
	"fmt"
	"io"
	"net/http"

	"github.com/compactd/compactd/internal/gateway/provider"
)

// admitSigned refuses a request with an AWS signature, unless the gateway may sign it again.
func (v visit) admitSigned() *refusal {
	const broken = "a SigV4 signature covers the host and the body, which the gateway changes; "
	switch {
	case !provider.IsSigned(v.r):
		return nil
	case v.config.AWS == nil:
		const advice = "use a Bedrock API key, or have the gateway sign with its own credentials by --sign-aws"
		return forbidden(broken + advice)
	case !v.caller.hasToken:
		return forbidden(broken + "it signs again only for a caller with a token")
	}
	if err := v.route.CheckSignable(v.r); err != nil {
		return forbidden(err.Error())
	}
	return nil
}

// sign signs an admitted request again, if it came with a signature.
func (g *Gateway) sign(out *http.Request) error {
	if !provider.IsSigned(out) {
		return nil
	}
	var body []byte
	if out.Body != nil {
		var err error
		if body, err = io.ReadAll(http.MaxBytesReader(nil, out.Body, int64(provider.Bedrock.MaxBytes))); err != nil {
			return fmt.Errorf("the request could not be signed: %w", err)
		}
	}
	*out = *withBody(out, body)
	return provider.Sign(out, body, g.config.AWS)
}
