package agents

import (
	"bytes"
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

// MayBeBody reports whether the text after a launch or a command can be the skill's body.
func (s Skill) MayBeBody(text string) bool { return strings.HasPrefix(text, s.bodyPrefix) }
