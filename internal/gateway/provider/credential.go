package provider

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
)

// credentialHeaders matches the vendors' own headers, and those of relays such as X-Portkey-Api-Key.
var credentialHeaders = regexp.MustCompile(`(?i)(?:authorization|api-?key|subscription-key|account-id|cookie)$`)

// Credential returns a hash of all that tells the provider who sent a request, or nil if nothing does.
func Credential(r *http.Request) []byte {
	if scope, isSigned := scopeOf(r); isSigned {
		return []byte(scope.keyID) // the signature is new each time, and a token has vouched for the caller
	}
	found := r.URL.Query()["key"]
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if credentialHeaders.MatchString(name) {
			found = append(found, r.Header[name]...)
		}
	}
	if len(found) == 0 {
		return nil
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", found))
	return sum[:]
}
