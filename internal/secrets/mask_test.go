package secrets_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/secrets"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestMask(t *testing.T) {
	t.Parallel()
	fake := strings.Repeat("Xx00", 9)
	for _, shape := range []string{
		"use sk-ant-%s now", `"a\nghp_%s"`, "Authorization: Bearer %s", "postgres://app:%s@db/x",
		`{\"password\": \"%s\"}`,
		"AWS_SECRET_ACCESS_KEY=%s\n", "token: %s", "aws_secret_access_key = %s", "SECRET_KEY_BASE=%s",
		"run --password %s", "-----BEGIN RSA PRIVATE KEY-----\n%s\n[…]\n%s\n-----END RSA PRIVATE KEY-----",
	} {
		masked := secrets.Mask(strings.ReplaceAll(shape, "%s", fake))
		Lacks(t, masked, "Xx00")
		Has(t, masked, "[REDACTED]")
	}
	const innocent = "max_tokens=100000; token = lexer.next(); see https://example.com:8080/a@b and the " +
		"task-runner-configuration-file"
	Equal(t, "ordinary text", secrets.Mask(innocent), innocent)
}

// A shape whose cue was forgotten would never be masked.
func TestEveryPrefixAndNameIsMasked(t *testing.T) {
	t.Parallel()
	fake := strings.Repeat("ZZ22", 14)
	texts := []string{
		"eyJ" + fake + "." + fake + "." + fake,
		"AUTHORIZATION: Basic " + fake,
		"BEARER " + fake,
		fake + "\n-----END PRIVATE KEY-----",
	}
	for prefix := range strings.FieldsSeq("sk- sk_live_ rk_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- " +
		"AKIA ASIA AIza hf_ npm_ gsk_ SU SA SO") {
		texts = append(texts, prefix+fake)
	}
	for name := range strings.FieldsSeq("API_KEY api-key apiKey access_key Access-Key accessKey privateKey Secret " +
		"ſecret TOKEN passwd password passphrase credentials") {
		texts = append(texts, name+"="+fake, name+`:"`+fake+`"`)
	}
	for _, text := range texts {
		Has(t, secrets.Mask(text), "[REDACTED]")
	}
}
