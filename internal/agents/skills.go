package agents

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// Skill is a skill, or one file of a skill, with the call that loads it.
type Skill struct {
	Name, File string
	Tool       string
	Reload     string

	launch string
}

// SkillTool names a tool that loads skills and is not in the table. The zero value names none.
type SkillTool struct {
	Name string
	// Argument holds the skill's name; the default is the call's first text argument.
	Argument string
}

// SkillLoad reports whether a call loads a skill, and which.
func (own SkillTool) SkillLoad(tool string, args rawjson.Value, use Use) (Skill, bool) {
	if own.Name != "" && tool == own.Name {
		for name, value := range args.Members() {
			if string(name) == own.Argument || own.Argument == "" && value.IsString() {
				return skillTool{tool: tool, nameArg: string(name)}.load(value.Text(), "")
			}
		}
	}
	known, ok := find(skillTools, func(t skillTool) bool { return t.tool == tool && args.Get(t.nameArg).IsString() })
	if ok {
		return known.load(args.Get(known.nameArg).Text(), args.Get(known.fileArg).Text())
	}
	return skillFileRead(tool, args, use)
}

func skillTools(d *dialect) []skillTool { return d.skills }

func (t skillTool) load(name, file string) (Skill, bool) {
	call := reloadCall{tool: t.tool, args: []string{t.nameArg, name}}
	if file != "" {
		call.args = append(call.args, t.fileArg, file)
	}
	return Skill{Name: name, File: file, Tool: t.tool, Reload: call.String(), launch: t.launch}, name != ""
}

// skillFileRead recognises agents that have no skill tool and read a SKILL.md like any file.
func skillFileRead(tool string, args rawjson.Value, use Use) (Skill, bool) {
	if use.Effect != Read || len(use.Paths) != 1 || skillName(use.Paths[0]) == "" || peeks(use) {
		return Skill{}, false
	}
	call := reloadCall{tool: tool}
	for name, value := range args.Members() {
		if value.IsString() && locatesFile(string(name)) {
			call.args = append(call.args, string(name), value.Text())
		}
	}
	if len(call.args) == 0 {
		call.args = []string{"command", use.Subject}
	}
	return Skill{Name: skillName(use.Paths[0]), Tool: tool, Reload: call.String()}, true
}

// SkillsAmong returns the skills that a command shows along with other things.
func SkillsAmong(tool string, args rawjson.Value, use Use) (skills []Skill) {
	if use.Effect != Read && use.Effect != Run || peeks(use) {
		return nil
	}
	for _, file := range use.Paths {
		if name := skillName(file); name != "" {
			call := reloadCall{tool: tool, args: []string{"command", `cat "` + file + `"`}}
			if args.Get("cmd") != nil {
				call.args[0] = "cmd"
			}
			skills = append(skills, Skill{Name: name, Tool: tool, Reload: call.String()})
		}
	}
	return skills
}

func skillName(file string) string {
	if !strings.HasSuffix(file, "SKILL.md") {
		return ""
	}
	folder, base := path.Split(strings.ReplaceAll(file, `\`, "/"))
	if name := path.Base(folder); base == "SKILL.md" && name != "." && name != "/" {
		return name
	}
	return base
}

// peeks reports whether a command shows only one end of a file, which loads nothing.
func peeks(use Use) bool {
	return strings.HasPrefix(use.Subject, "head ") || strings.HasPrefix(use.Subject, "tail ")
}

// ParseReload reads the reload call at the start of text, as a marker gives it.
func (own SkillTool) ParseReload(text string) (Skill, bool) {
	call, ok := parseReloadCall(text)
	if !ok {
		return Skill{}, false
	}
	args := call.object()
	if skill, ok := own.SkillLoad(call.tool, args, Describe(call.tool, args)); ok {
		return skill, true
	}
	// An earlier request named this tool, and this one does not.
	return Skill{Name: call.args[1], Tool: call.tool, Reload: call.String()}, true
}

// Load is what came of a call that loads a skill.
type Load uint8

// The outcomes of a load.
const (
	// Loaded means that the result is the skill's body.
	Loaded Load = iota
	// Launched means that the body is the user text after the result.
	Launched
	// NotLoaded is a failure, or a repeat view that returned no body.
	NotLoaded
)

// Outcome judges the result of loading the skill.
func (s Skill) Outcome(result []byte) Load {
	object := rawjson.Trim(result)
	switch {
	case len(object) == 0, object.Get("success").Is("false"), object.Get("content_returned").Is("false"):
		return NotLoaded
	case s.launch != "" && bytes.HasPrefix(result, []byte(s.launch)):
		return Launched
	}
	return Loaded
}

// SlashCommand reports whether user text invokes a skill by name, so that the next user text is its body.
func SlashCommand(text string) (Skill, bool) {
	if !IsCommand(text) {
		return Skill{}, false
	}
	tool, ok := find(skillTools, func(t skillTool) bool { return t.slashTag != "" && strings.Contains(text, "<"+t.slashTag+">") })
	if !ok {
		return Skill{}, false
	}
	_, name, _ := strings.Cut(text, "<"+tool.slashTag+">")
	name, _, _ = strings.Cut(name, "<")
	if name = strings.TrimPrefix(strings.TrimSpace(name), "/"); slices.Contains(tool.builtIn, name) {
		return Skill{}, false
	}
	return tool.load(name, "")
}

// IsCommand reports whether user text is a slash command of any kind.
func IsCommand(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "<command-") }

// RestoredSkills returns the skills whose bodies an agent has put back into machine text.
func RestoredSkills(text string) (skills []Skill) {
	tool, ok := find(skillTools, func(t skillTool) bool {
		return t.restored != "" && strings.Contains(text[:min(len(text), 200)], t.restored)
	})
	if !ok {
		return nil
	}
	for line := range strings.Lines(text) {
		if name, isHeading := strings.CutPrefix(line, tool.heading); isHeading {
			if skill, named := tool.load(strings.TrimSpace(name), ""); named {
				skills = append(skills, skill)
			}
		}
	}
	return skills
}
