// Package provider knows the model providers' HTTP interfaces: their paths, their errors and their usage reports.
package provider

import (
	"net/http"
	"strings"

	"github.com/compactd/compactd/internal/transcript"
)

// Vendor names the upstream that a request is meant for.
type Vendor string

// The vendors.
const (
	OpenAI    Vendor = "openai"
	Anthropic Vendor = "anthropic"
	Gemini    Vendor = "gemini"
)

// DefaultURL is the vendor's own endpoint.
func (v Vendor) DefaultURL() string {
	switch v {
	case Anthropic:
		return "https://api.anthropic.com"
	case Gemini:
		return "https://generativelanguage.googleapis.com"
	}
	return "https://api.openai.com"
}

// MaxBytes is the largest request body that the vendor takes.
func (v Vendor) MaxBytes() int {
	switch v {
	case Anthropic:
		return 32_000_000
	case Gemini:
		return 20_000_000
	}
	return 50_000_000
}

// Route says what a request is.
type Route struct {
	Vendor Vendor
	// Format is "" for a request that holds no transcript.
	Format transcript.Format
	// Counts is true if the request only asks how many tokens it has.
	Counts bool
}

var endpoints = []struct {
	suffix string
	format transcript.Format
	counts bool
}{
	{"/chat/completions", transcript.Chat, false},
	{"/responses", transcript.Responses, false},
	{"/responses/input_tokens", transcript.Responses, true},
	{"/messages", transcript.Anthropic, false},
	{"/messages/count_tokens", transcript.Anthropic, true},
	{":generateContent", transcript.Gemini, false},
	{":streamGenerateContent", transcript.Gemini, false},
	{":countTokens", transcript.Gemini, true},
}

// RouteOf goes by the end of the path, since a base URL may have a path of its own.
func RouteOf(r *http.Request) Route {
	var route Route
	path := strings.TrimSuffix(r.URL.Path, "/")
	// OpenAI's threads have messages too.
	if r.Method == http.MethodPost && !strings.Contains(path, "/threads/") {
		for _, endpoint := range endpoints {
			if strings.HasSuffix(path, endpoint.suffix) {
				route.Format = endpoint.format
				route.Counts = endpoint.counts
			}
		}
	}
	route.Vendor = vendorOf(r, route.Format)
	return route
}

// vendorOf also reads the headers, so that a key goes to its own vendor on the paths that vendors share.
func vendorOf(r *http.Request, format transcript.Format) Vendor {
	has := func(name string) bool { return r.Header.Get(name) != "" }
	switch {
	case format == transcript.Anthropic:
		return Anthropic
	case format == transcript.Gemini, strings.Contains(r.URL.Path, "/v1beta/"), has("X-Goog-Api-Key"),
		r.URL.Query().Has("key"):
		return Gemini
	case has("Anthropic-Version"), has("Anthropic-Beta"), has("X-Api-Key"),
		strings.HasPrefix(r.Header.Get("Authorization"), "Bearer sk-ant-"):
		return Anthropic
	}
	return OpenAI
}

// ModelInPath returns the model that a Gemini path names, or "".
func ModelInPath(path string) string {
	_, rest, _ := strings.Cut(path, "/models/")
	model, _, _ := strings.Cut(rest, ":")
	return model
}
