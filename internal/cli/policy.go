package cli

import (
	"fmt"

	"github.com/compactd/compactd/client"
)

// PolicyFlags say how to compact. A command may change the defaults of the rule and the fallback through variables.
type PolicyFlags struct {
	Rule           string   `group:"Policy" enum:"system,handoff,off" default:"${default_rule=system}" help:"Where the Skill Safety Rule goes: system, handoff or off."`
	Snapshot       string   `group:"Policy" enum:"last,handoff,off" default:"last" help:"Where open todos go: last, handoff or off."`
	Thinking       string   `group:"Policy" enum:"auto,drop,keep" default:"auto" help:"Anthropic's signed thinking after the first edit: drop, keep, or auto, which drops unless the body sets drop_block or turns thinking on for Claude 3 or 4."`
	SkillTool      string   `group:"Policy" placeholder:"NAME" help:"The agent's skill tool, if it is not a known one."`
	SkillArgument  string   `group:"Policy" placeholder:"NAME" help:"That tool's argument for the skill's name. The default is its first text argument."`
	KeepTools      []string `group:"Policy" placeholder:"NAME" help:"Tools whose results are never pruned."`
	Focus          string   `group:"Policy" placeholder:"TEXT" help:"A topic that a summary should keep in the most detail."`
	Fallback       string   `group:"Policy" enum:"none,digest" default:"${default_fallback=none}" help:"When no summary can be had: none, or digest to have code write one."`
	Archive        bool     `group:"Policy" help:"Store what is removed, for recall and restore."`
	OverheadTokens int      `group:"Policy" placeholder:"N" help:"Tokens spent outside the transcript, such as on tool definitions."`
}

// Options leaves the protocol's defaults empty, so that naming a default does not change the input digest.
func (f *PolicyFlags) Options() client.Options {
	unlessDefault := func(value, standard string) string {
		if value == standard {
			return ""
		}
		return value
	}
	return client.Options{
		Rule:          unlessDefault(f.Rule, client.PlaceSystem),
		Snapshot:      unlessDefault(f.Snapshot, client.PlaceLast),
		Thinking:      unlessDefault(f.Thinking, "auto"),
		SkillTool:     f.SkillTool,
		SkillArgument: f.SkillArgument,
		KeepTools:     f.KeepTools,
		Focus:         f.Focus,
		Fallback:      unlessDefault(f.Fallback, "none"),
		Archive:       f.Archive,
	}
}

// CheckTarget checks --target, which is nil if it was left out.
func CheckTarget(target *int, threshold int) error {
	switch {
	case target != nil && *target <= 0:
		return fmt.Errorf("--target is %d; it must be a positive number of tokens", *target)
	case target != nil && threshold > 0 && *target > threshold:
		return fmt.Errorf("--target %d is above --threshold %d; lower it, or leave it out for half the threshold",
			*target, threshold)
	}
	return nil
}
