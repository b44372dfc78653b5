package toolcall

import (
	"path"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
)

// SkillLoaded returns the skill that a call loads, through a skill tool or by reading its SKILL.md alone.
func SkillLoaded(tool string, args rawjson.Value, use Use, custom agents.CustomSkillTool) (agents.Skill, bool) {
	if skill, found := agents.SkillOfCall(tool, args, custom); found {
		return skill, true
	}
	if use.Effect != Read || len(use.Paths) != 1 || skillName(use.Paths[0]) == "" || peeks(use) {
		return agents.Skill{}, false
	}
	call := agents.ReloadCall{Tool: tool}
	for name, value := range args.Members() {
		if value.IsString() && locatesFile(string(name)) {
			call.Args = append(call.Args, agents.Argument{Name: string(name), Value: value.Text()})
		}
	}
	if len(call.Args) == 0 {
		call.Args = []agents.Argument{{Name: "command", Value: use.Subject}}
	}
	return agents.Skill{Name: skillName(use.Paths[0]), Tool: tool, Reload: call.String()}, true
}

// SkillsShown returns the skills that a command shows along with other things.
func SkillsShown(tool string, args rawjson.Value, use Use) []agents.Skill {
	if use.Effect != Read && use.Effect != Run || peeks(use) {
		return nil
	}
	var skills []agents.Skill
	for _, file := range use.Paths {
		name := skillName(file)
		if name == "" {
			continue
		}
		command := agents.Argument{Name: "command", Value: `cat "` + file + `"`}
		if args.Get("cmd") != nil {
			command.Name = "cmd"
		}
		call := agents.ReloadCall{Tool: tool, Args: []agents.Argument{command}}
		skills = append(skills, agents.Skill{Name: name, Tool: tool, Reload: call.String()})
	}
	return skills
}

// SkillOfMarker returns the skill that the reload call at the start of text loads.
func SkillOfMarker(text string, custom agents.CustomSkillTool) (agents.Skill, bool) {
	call, ok := agents.ParseReloadCall(text)
	if !ok {
		return agents.Skill{}, false
	}
	args := call.JSON()
	if skill, found := SkillLoaded(call.Tool, args, Describe(call.Tool, args), custom); found {
		return skill, true
	}
	// An earlier request named this tool as its skill tool, and this one does not.
	return agents.Skill{Name: call.Args[0].Value, Tool: call.Tool, Reload: call.String()}, true
}

// skillName returns the name of the skill that a file defines, or "".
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
