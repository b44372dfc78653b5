package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway"
)

const leastTokenBytes = 16

// readTokens reads lines of a tenant and a token. Its errors quote nothing, since any word may be a token.
// With an error it returns the lines that are right, so that a mistake cannot keep a token from being revoked.
func readTokens(path string) (map[[sha256.Size]byte]string, error) {
	tenants := map[[sha256.Size]byte]string{}
	text, err := readText(path)
	if err != nil {
		return tenants, err
	}
	var mistakes []error
	note := func(format string, args ...any) { mistakes = append(mistakes, fmt.Errorf(format, args...)) }
	for i, line := range strings.Split(text, "\n") {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0 || strings.HasPrefix(fields[0], "#"):
		case len(fields) != 2 || events.CheckName("tenant", fields[0]) != nil:
			note("line %d must be a tenant (letters, digits, - and _), a space and a token", i+1)
		case len(fields[1]) < leastTokenBytes:
			note("the token on line %d must have %d characters or more", i+1, leastTokenBytes)
		case tenants[gateway.HashToken(fields[1])] != "":
			note("the token on line %d is on an earlier line too", i+1)
		default:
			tenants[gateway.HashToken(fields[1])] = fields[0]
		}
	}
	if len(tenants)+len(mistakes) == 0 {
		return tenants, errors.New("it holds no token")
	}
	return tenants, errors.Join(mistakes...)
}
