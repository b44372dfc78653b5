package cli

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// errMalformedURL quotes nothing: in a URL that cannot be parsed, any part may be the password.
var errMalformedURL = errors.New("cannot connect to NATS: the URL is malformed. One looks like nats://host:4222. " +
	"If it holds a password, percent-encode its punctuation and spaces, or set NATS_USER and NATS_PASSWORD instead")

// nextServer is a comma that surely starts another server. Any other may be part of a password.
var nextServer = regexp.MustCompile(`,\s*(?:nats|tls|wss?)://`)

// userInfo runs from a server's scheme, if it has one, to its last @.
var userInfo = regexp.MustCompile(`(?s)^(,?\s*(?:nats|tls|wss?)://)?.*@`)

// Address is the URL without anything that could be a credential.
func (f *NATSFlags) Address() string {
	if !wellFormed(f.URL) {
		return "a malformed URL"
	}
	var address string
	start := 0
	for _, next := range nextServer.FindAllStringIndex(f.URL, -1) {
		address += userInfo.ReplaceAllString(f.URL[start:next[0]], "$1")
		start = next[0]
	}
	return address + userInfo.ReplaceAllString(f.URL[start:], "$1")
}

// wellFormed reports whether each server in a list parses, with its credentials read as credentials.
func wellFormed(servers string) bool {
	for server := range strings.SplitSeq(servers, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		parsed, err := url.Parse(server)
		if err != nil {
			return false
		}
		// An unescaped /, ? or # ends the host early, and the start of the password would be dialled.
		parsed.User = nil
		if strings.Contains(parsed.String(), "@") {
			return false
		}
	}
	return true
}
