package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway"
	"github.com/compactd/compactd/internal/saved"
)

const leastTokenBytes = 16

// readTokens reads lines of a tenant and a token. Its errors quote nothing, since any word may be a token.
// With an error it returns the lines that are right, so that a mistake cannot keep a token from being revoked.
func readTokens(path string) (map[[sha256.Size]byte]string, error) {
	tenants := map[[sha256.Size]byte]string{}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = saved.ToUTF8(data)
	}
	if err != nil {
		return tenants, err
	}
	var mistakes []error
	for i, line := range strings.Split(string(data), "\n") {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0 || strings.HasPrefix(fields[0], "#"):
		case len(fields) != 2 || events.CheckName("tenant", fields[0]) != nil:
			mistakes = append(
				mistakes,
				fmt.Errorf("line %d must be a tenant (letters, digits, - and _), a space and a token", i+1),
			)
		case len(fields[1]) < leastTokenBytes:
			mistakes = append(
				mistakes,
				fmt.Errorf("the token on line %d must have %d characters or more", i+1, leastTokenBytes),
			)
		case tenants[gateway.HashToken(fields[1])] != "":
			mistakes = append(mistakes, fmt.Errorf("the token on line %d is on an earlier line too", i+1))
		default:
			tenants[gateway.HashToken(fields[1])] = fields[0]
		}
	}
	if len(tenants)+len(mistakes) == 0 {
		return tenants, errors.New("it holds no token")
	}
	return tenants, errors.Join(mistakes...)
}
