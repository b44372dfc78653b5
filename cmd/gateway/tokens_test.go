package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway"
	. "github.com/compactd/compactd/internal/testkit"
)

// These have the least length that is allowed.
const firstToken, secondToken = "secret-000000001", "secret-000000002"

func tokenFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokens")
	Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestATokenFileGivesEachTokenItsTenant(t *testing.T) {
	const plain = "acme " + firstToken + "\nzeta " + secondToken
	for name, c := range map[string]struct{ text, tenants string }{
		"no last newline":          {plain, "acme zeta"},
		"comments and blank lines": {"# A note.\n\n  #old token\n" + plain + "\n\n", "acme zeta"},
		"tabs and CRLF":            {"\tacme\t" + firstToken + " \r\nzeta   " + secondToken + "\r\n", "acme zeta"},
		"a byte order mark":        {"\ufeff" + plain, "acme zeta"},
		"UTF-16":                   {"\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00", "acme zeta"},
		"two for one tenant":       {"acme " + firstToken + "\nacme " + secondToken, "acme acme"},
	} {
		t.Run(name, func(t *testing.T) {
			tenants, err := readTokens(tokenFile(t, c.text))
			Must(t, err)
			Equal(t, "tokens", len(tenants), 2)
			got := tenants[gateway.HashToken(firstToken)] + " " + tenants[gateway.HashToken(secondToken)]
			Equal(t, "the tenants", got, c.tenants)
		})
	}
}

func TestABadTokenFileIsRefusedByLineWithoutBeingQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "it holds no token",
		"# acme " + firstToken:                  "it holds no token",
		firstToken:                              "line 1 must be a tenant",
		"\n# A note.\nacme":                     "line 3 must be a tenant",
		"acme " + firstToken + " more":          "line 1 must be a tenant",
		"secret.tenant " + firstToken:           "line 1 must be a tenant",
		"acme " + firstToken[:15]:               "the token on line 1 must have 16 characters or more",
		firstToken + " acme":                    "the token on line 1 must have 16 characters or more",
		"a " + firstToken + "\nb " + firstToken: "the token on line 2 is on an earlier line too",
	} {
		_, err := readTokens(tokenFile(t, text))
		Has(t, fmt.Sprint(err), want)
		Lacks(t, fmt.Sprint(err), "secret")
	}
	_, err := readTokens(filepath.Join(t.TempDir(), "missing"))
	Equal(t, "a missing file is reported", errors.Is(err, fs.ErrNotExist), true)
}
