package provider

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Upstreams holds the base URL that the operator gave for each provider. That of [Unknown] also serves the
// clouds and logins that have none. With neither, a provider's own host
// gets the requests that carry one of its credentials.
type Upstreams map[*Provider]*url.URL

// find returns the base URL for a request. It never guesses: a credential and a transcript that went
// to the wrong host could not be called back. Its error quotes nothing of the request.
func (u Upstreams) find(r *http.Request, route Route) (*url.URL, error) {
	p := route.Provider
	for _, upstream := range u.candidates(route) {
		// Naming a vendor's own host vouches for its keys, and not for those of a cloud or another company's login.
		if upstream != nil && (p.host != "" || !isVendorsHome(upstream)) {
			return upstream, nil
		}
	}
	switch {
	case p.home != nil && p.home(r) != "":
		return url.Parse(p.home(r))
	case p.host != "":
		return nil, fmt.Errorf("this request has no key that %s issues, so it is not sent there; "+
			"set %s to the URL of the provider that it is for", p.Name, p.Flag)
	}
	flags := strings.TrimPrefix(p.Flag+" or --upstream", "--upstream or ")
	const advice = "this request is for %s, which has no upstream here; set %s to that provider's URL"
	return nil, fmt.Errorf(advice, p.Name, flags)
}

// candidates lists the upstreams that the operator may have meant for a route, the surest first. Some are nil.
func (u Upstreams) candidates(route Route) []*url.URL {
	p := route.Provider
	found := []*url.URL{u[p]}
	for _, other := range all {
		if upstream := u[other]; upstream != nil && At(upstream) == p {
			found = append(found, upstream)
		}
	}
	return append(found, u[p.standsIn[route.Format]], u[Unknown])
}

// prefersOpenAI reports whether a request in one of OpenAI's formats goes to the upstream that was named for
// those, although it has another vendor's marks. It does not if that vendor's key has a surer place.
func (u Upstreams) prefersOpenAI(r *http.Request, vendor *Provider) bool {
	if vendor.host == "" || u[OpenAI] == nil {
		return false
	}
	return vendor.home(r) == "" || u[vendor] == nil && !isVendorsHome(u[OpenAI])
}

// At returns the cloud or the login that a base URL is known to belong to, or nil.
func At(upstream *url.URL) *Provider {
	for _, p := range all {
		if p.isAt != nil && p.isAt(upstream) {
			return p
		}
	}
	return nil
}

func isVendorsHome(upstream *url.URL) bool {
	return slices.ContainsFunc(all, func(p *Provider) bool { return p.host == upstream.Hostname() })
}

// ParseUpstream does not quote the text in its error, since a URL may hold a password.
func ParseUpstream(text string) (*url.URL, error) {
	upstream, err := url.Parse(text)
	if err != nil || upstream.Host == "" || upstream.User != nil ||
		upstream.Scheme != "http" && upstream.Scheme != "https" {
		return nil, errors.New("must be an http:// or https:// URL with a host, and no user or password")
	}
	return upstream, nil
}

// ByFlag returns the upstreams in a form that can be stored. [UpstreamsByFlag] reads it.
func (u Upstreams) ByFlag() map[string]string {
	texts := map[string]string{}
	for p, upstream := range u {
		texts[p.Flag] = upstream.String()
	}
	return texts
}

// UpstreamsByFlag parses the URL that each provider's flag has, unless that is "".
func UpstreamsByFlag(texts map[string]string) (u Upstreams, err error) {
	u = Upstreams{}
	for _, p := range append(slices.Clone(all), Unknown) {
		if texts[p.Flag] == "" {
			continue
		}
		if u[p], err = ParseUpstream(texts[p.Flag]); err != nil {
			return nil, fmt.Errorf("an upstream %w", err)
		}
	}
	return u, nil
}
