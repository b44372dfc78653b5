package transcript

import (
	"regexp"
	"strconv"
	"strings"
)

// Model is the name of the model that a request asks for, in lower case. It is "" if the transcript does not say.
type Model string

// Model returns the model that the body names, or that was given to [Transcript.AssumeModel].
func (t *Transcript) Model() Model {
	if name := t.Setting("model").Text(); name != "" {
		return Model(strings.ToLower(name))
	}
	return t.assumedModel
}

// AssumeModel names the model of a request that has it in its path. Call it before [Transcript.Measure].
func (t *Transcript) AssumeModel(name string) { t.assumedModel = Model(strings.ToLower(name)) }

// Families of models. Each pattern's groups are the two numbers of the version, which a name may lack.
var (
	claudeModels = family(`claude|opus|sonnet|haiku|fable|mythos`)
	gptModels    = family(`gpt`)
	geminiModels = family(`gemini`)
)

// family takes a number of one or two digits for a version, so that a date in a name is not.
func family(names string) *regexp.Regexp {
	return regexp.MustCompile(`(?:` + names + `)(?:[a-z_-]*(\d\d?)(?:[.-](\d\d?))?\b)?`)
}

// version returns 405 for "claude-opus-4-5", and 0 for a name that is of another family or has no version.
func (m Model) version(family *regexp.Regexp) int {
	match := family.FindStringSubmatch(string(m))
	if match == nil {
		return 0
	}
	// A number that is absent counts as 0.
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return 100*major + minor
}

// IsClaude reports whether the name is that of one of Anthropic's models.
func (m Model) IsClaude() bool { return claudeModels.MatchString(string(m)) }

// ClaudeVersion is 501 for Claude 5.1. It is 0 for an alias with no version, and for other models.
func (m Model) ClaudeVersion() int { return m.version(claudeModels) }

// readsEarlierReasoning reports whether the provider reads the encrypted
// reasoning of all turns, or only the open one's.
func (t *Transcript) readsEarlierReasoning() bool {
	if asked := t.Setting("reasoning").Get("context"); asked.IsString() && !asked.Is(`"auto"`) {
		return asked.Is(`"all_turns"`)
	}
	return t.Model().version(gptModels) >= 506 || t.Model().version(geminiModels) >= 305
}

// largestImage is the most tokens that an image costs, since the provider scales larger ones down.
func (m Model) largestImage() int {
	if m.ClaudeVersion() >= 407 {
		return 4784
	}
	return 1600
}
