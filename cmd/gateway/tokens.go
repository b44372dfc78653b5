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

var errNoToken = errors.New("it holds no token")

// readTokens reads lines of a tenant and a token. Its errors quote nothing, since any word may be a token.
func readTokens(path string) (map[[sha256.Size]byte]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = saved.ToUTF8(data); err != nil {
		return nil, err
	}
	tenants := map[[sha256.Size]byte]string{}
	for i, line := range strings.Split(string(data), "\n") {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0 || strings.HasPrefix(fields[0], "#"):
			continue
		case len(fields) != 2 || events.CheckName("tenant", fields[0]) != nil:
			return nil, fmt.Errorf("line %d must be a tenant (letters, digits, - and _), a space and a token", i+1)
		case len(fields[1]) < leastTokenBytes:
			return nil, fmt.Errorf("the token on line %d must have %d characters or more", i+1, leastTokenBytes)
		case tenants[gateway.HashToken(fields[1])] != "":
			return nil, fmt.Errorf("the token on line %d is on an earlier line too", i+1)
		}
		tenants[gateway.HashToken(fields[1])] = fields[0]
	}
	if len(tenants) == 0 {
		return tenants, errNoToken
	}
	return tenants, nil
}
