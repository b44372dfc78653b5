package agents

import (
	"bytes"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// Skill is a skill, or one file of a skill, with the call that loads it.
type Skill struct {
	Name, File string
	Tool       string
	// Reload is the call as a marker writes it.
	Reload string

	launchPrefix, bodyPrefix string
}

// skillTool describes a tool that loads skills.
type skillTool struct {
	tool string
	// nameArg holds the skill's name, and fileArg one of its files.
	nameArg, fileArg string
	// launchPrefix starts a result that only announces the skill. The body is then the next user text.
	launchPrefix string
	slash        slashCommands
	// cancelPhrases are in machine text after which an announced body will not come.
	cancelPhrases []string
	// restoredPhrase opens machine text that holds skills again after the agent's
	// own compaction, each under a line that starts with restoredHeading.
	restoredPhrase, restoredHeading string
}

// slashCommands describes user text that invokes a skill with no call.
type slashCommands struct {
	// prefix starts a command of any kind, and nameTag precedes its name.
	prefix, nameTag string
	// skillPrefix starts a command that invokes a skill. Any other may be built in, and be followed
	// by the user's own words, so it counts only if the next text starts with bodyPrefix.
	skillPrefix, bodyPrefix string
}

// CustomSkillTool is a skill tool that the request names. The zero value names none.
type CustomSkillTool struct {
	Name string
	// Argument holds the skill's name; the default is the call's first text argument.
	Argument string
}

// SkillOfCall returns the skill that a call of a skill tool asks for.
func SkillOfCall(tool string, args rawjson.Value, custom CustomSkillTool) (Skill, bool) {
	if custom.Name != "" && tool == custom.Name {
		for name, value := range args.Members() {
			if string(name) == custom.Argument || custom.Argument == "" && value.IsString() {
				return skillTool{tool: tool, nameArg: string(name)}.skill(value.Text(), "")
			}
		}
	}
	loader, found := find(known.skillTools, func(t skillTool) bool {
		return t.tool == tool && args.Get(t.nameArg).IsString()
	})
	if !found {
		loader, found = plainLoader(tool, args)
	}
	if !found {
		return Skill{}, false
	}
	return loader.skill(args.Get(loader.nameArg).Text(), args.Get(loader.fileArg).Text())
}

func (t skillTool) skill(name, file string) (Skill, bool) {
	call := ReloadCall{Tool: t.tool, Args: []Argument{{t.nameArg, name}}}
	if file != "" {
		call.Args = append(call.Args, Argument{t.fileArg, file})
	}
	return Skill{Name: name, File: file, Tool: t.tool, Reload: call.String(), launchPrefix: t.launchPrefix}, name != ""
}

// Load is what came of a call that loads a skill.
type Load uint8

// The outcomes of a load.
const (
	// Loaded means that the result is the skill's body.
	Loaded Load = iota
	// Launched means that the body is the user text after the result.
	Launched
	// Repeated means that the result only points to the body of an earlier load.
	Repeated
	// NotLoaded is a failure.
	NotLoaded
)

// LoadOf judges the result of a call that asked for the skill.
func (s Skill) LoadOf(result []byte) Load {
	object := rawjson.Trim(result)
	switch {
	case len(object) == 0, object.Get("success").Is("false"):
		return NotLoaded
	case PointsToEarlierCopy(result):
		return Repeated
	case s.launchPrefix != "" && bytes.HasPrefix(result, []byte(s.launchPrefix)):
		return Launched
	}
	return Loaded
}

// CancelsLaunch reports whether machine text means that no announced body will
// come: the command was a built-in one, or the user interrupted.
func CancelsLaunch(text string) bool {
	return slices.ContainsFunc(known.skillTools, func(t skillTool) bool { return containsAny(text, t.cancelPhrases) })
}

// commandTool returns the skill tool of the agent whose slash command the text is.
func commandTool(text string) (skillTool, bool) {
	text = strings.TrimSpace(text)
	return find(known.skillTools, func(t skillTool) bool {
		return t.slash.prefix != "" && strings.HasPrefix(text, t.slash.prefix)
	})
}

// IsCommand reports whether user text is a slash command of any kind.
func IsCommand(text string) bool {
	_, found := commandTool(text)
	return found
}

// SkillOfCommand returns the skill that a slash command may invoke, whose body would be the next user text.
func SkillOfCommand(text string) (Skill, bool) {
	tool, found := commandTool(text)
	if !found {
		return Skill{}, false
	}
	_, name, _ := strings.Cut(text, tool.slash.nameTag)
	name, _, _ = strings.Cut(name, "<")
	name = strings.TrimPrefix(strings.TrimSpace(name), "/")
	skill, named := tool.skill(name, "")
	if !strings.HasPrefix(strings.TrimSpace(text), tool.slash.skillPrefix) {
		skill.bodyPrefix = tool.slash.bodyPrefix
	}
	return skill, named
}

// MayBeBody reports whether the text after a launch or a command can be the skill's body.
func (s Skill) MayBeBody(text string) bool { return strings.HasPrefix(text, s.bodyPrefix) }

// RestoredSkills returns the skills whose bodies an agent has put back into machine text.
func RestoredSkills(text string) []Skill {
	tool, found := find(known.skillTools, func(t skillTool) bool {
		return t.restoredPhrase != "" && strings.Contains(text, t.restoredPhrase)
	})
	if !found {
		return nil
	}
	var skills []Skill
	_, text, _ = strings.Cut(text, tool.restoredPhrase)
	for line := range strings.Lines(text) {
		name, isHeading := strings.CutPrefix(line, tool.restoredHeading)
		if !isHeading {
			continue
		}
		if skill, named := tool.skill(strings.TrimSpace(name), ""); named {
			skills = append(skills, skill)
		}
	}
	return skills
}
