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
		"use sk-ant-%s now", `"a\nghp_%s"`, "Authorization: Bearer %s", "postgres://app:%s@db/x", `{\"password\": \"%s\"}`,
		"AWS_SECRET_ACCESS_KEY=%s\n", "token: %s", "aws_secret_access_key = %s", "SECRET_KEY_BASE=%s", "run --password %s", "-----BEGIN RSA PRIVATE KEY-----\n%s\n[…]\n%s\n-----END RSA PRIVATE KEY-----",
	} {
		masked := secrets.Mask(strings.ReplaceAll(shape, "%s", fake))
		Lacks(t, masked, "Xx00")
		Has(t, masked, "[REDACTED]")
	}
	const innocent = "max_tokens=100000; token = lexer.next(); see https://example.com:8080/a@b and the task-runner-configuration-file"
	Equal(t, "ordinary text", secrets.Mask(innocent), innocent)
}
