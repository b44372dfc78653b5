// Package policy reads the file that sets a gateway's threshold, summarizer and share of sessions,
// by tenant and by model.
package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/compactd/compactd/internal/events"
)

// Policy is a list of rules. Each one that matches overrides what the earlier ones have set.
type Policy struct {
	Rules []Rule `toml:"rule"`
}

// Rule sets what it names. An empty Tenant or Model matches all, and a Model may end in "*".
type Rule struct {
	Tenant, Model string
	Threshold     *int
	Summarizer    string
	Share         *float64
}

// Settings are those for one request.
type Settings struct {
	Threshold  int
	Summarizer string
	// Share is the percentage of sessions that are compacted.
	Share float64
}

// Parse refuses unknown keys, since a misspelt tenant key would make its rule apply to everyone.
func Parse(text string) (*Policy, error) {
	var p Policy
	read, err := toml.Decode(text, &p)
	if err != nil {
		return nil, err
	}
	if unknown := read.Undecoded(); len(unknown) > 0 {
		const known = "tenant, model, threshold, summarizer and share"
		return nil, fmt.Errorf("%s is not known; a [[rule]] takes %s", unknown[0], known)
	}
	for i, rule := range p.Rules {
		if err := rule.check(); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	return &p, nil
}

func (r Rule) check() error {
	switch {
	case r.Threshold != nil && (*r.Threshold <= 0 || *r.Threshold > events.MaxTokens):
		return errors.New("threshold must be a positive number of tokens")
	case r.Share != nil && !(*r.Share >= 0 && *r.Share <= 100):
		return errors.New("share must be from 0 to 100")
	case !slices.Contains([]string{"", "auto", "agent", "fleet", "none"}, r.Summarizer):
		return errors.New("summarizer must be auto, agent, fleet or none")
	case strings.Contains(strings.TrimSuffix(r.Model, "*"), "*"):
		return errors.New("model may have a * only at its end")
	case r.Tenant != "":
		return events.CheckName("tenant", r.Tenant)
	}
	return nil
}

func (r Rule) matches(tenant, model string) bool {
	start, isOpen := strings.CutSuffix(r.Model, "*")
	isModel := r.Model == "" || r.Model == model || isOpen && strings.HasPrefix(model, start)
	return isModel && (r.Tenant == "" || r.Tenant == tenant)
}

// Apply returns the settings with the matching rules applied. The policy may be nil.
func (p *Policy) Apply(s Settings, tenant, model string) Settings {
	if p == nil {
		return s
	}
	for _, rule := range p.Rules {
		if rule.matches(tenant, model) {
			s.Threshold = *cmp.Or(rule.Threshold, &s.Threshold)
			s.Summarizer = cmp.Or(rule.Summarizer, s.Summarizer)
			s.Share = *cmp.Or(rule.Share, &s.Share)
		}
	}
	return s
}

// Includes reports whether a session is in the share. All replicas agree, and a larger share holds a smaller one.
func (s Settings) Includes(session string) bool {
	hash := sha256.Sum256([]byte(session))
	return float64(binary.BigEndian.Uint32(hash[:]))/(1<<32)*100 < s.Share
}
