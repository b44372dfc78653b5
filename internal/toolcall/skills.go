package toolcall

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
)

const skillFile = "SKILL.md"

// mostUnrolled bounds the names in a loop that is read once for each. That is done only to find skills.
const mostUnrolled = 32

// SkillLoaded returns the skill that a call loads, through a skill tool or by reading its SKILL.md alone.
func SkillLoaded(tool string, args rawjson.Value, use Use, custom agents.CustomSkillTool) (agents.Skill, bool) {
	if skill, found := agents.SkillOfCall(tool, args, custom); found {
		return skill, true
	}
	shown := use.shownWhole()
	if use.Effect != Read || len(use.Paths) != 1 || len(shown) != 1 || len(use.Nested) > 1 {
		return skillOfScript(tool, use, custom)
	}
	if len(use.Nested) == 1 {
		args = use.Nested[0].Args
	}
	name := skillName(shown[0], args)
	if name == "" {
		return agents.Skill{}, false
	}
	if len(use.Nested) == 1 {
		return agents.Skill{Name: name, Tool: tool, Reload: scriptReload(tool, use.Nested[0])}, true
	}
	call := agents.ReloadCall{Tool: tool, Args: locatingArguments(args)}
	if len(call.Args) == 0 {
		call.Args = []agents.Argument{commandArgument(args, use.Subject)}
	}
	return agents.Skill{Name: name, Tool: tool, Reload: call.String()}, true
}

// skillOfScript returns the skill that a script loads by calling a skill tool and nothing else.
func skillOfScript(tool string, use Use, custom agents.CustomSkillTool) (agents.Skill, bool) {
	if len(use.Nested) != 1 {
		return agents.Skill{}, false
	}
	call := use.Nested[0]
	skill, found := agents.SkillOfCall(call.Tool, call.Args, custom)
	if !found {
		return agents.Skill{}, false
	}
	if reload, ok := agents.ParseReloadCall(skill.Reload); ok {
		call.Args = reload.JSON() // without the arguments that were a one-off request
	}
	skill.Tool = tool
	skill.Reload = scriptReload(tool, call)
	return skill, true
}

// SkillsShown returns the skills that a command or a script shows along with other things.
func SkillsShown(tool string, args rawjson.Value, use Use) []agents.Skill {
	var skills []agents.Skill
	for _, call := range use.Nested {
		for _, skill := range SkillsShown(call.Tool, call.Args, describeCall(call.Tool, call.Args)) {
			reload, _ := agents.ParseReloadCall(skill.Reload)
			again := NestedCall{Tool: call.Tool, Args: reload.JSON()}
			skills = append(skills, agents.Skill{Name: skill.Name, Tool: tool, Reload: scriptReload(tool, again)})
		}
	}
	if use.Nested != nil {
		return skills
	}
	for _, file := range use.shownWhole() {
		name := skillName(file, args)
		if name == "" {
			continue
		}
		call := agents.ReloadCall{Tool: tool, Args: locatingArguments(args)}
		if use.isCommand { // show this file alone
			isCommand := func(arg agents.Argument) bool { return slices.Contains(commandNames, arg.Name) }
			cat := commandArgument(args, `cat "`+file+`"`)
			call.Args = slices.Insert(slices.DeleteFunc(call.Args, isCommand), 0, cat)
		}
		skills = append(skills, agents.Skill{Name: name, Tool: tool, Reload: call.String()})
	}
	return skills
}

// locatingArguments returns those of a call's arguments that are needed to read the same file again.
func locatingArguments(args rawjson.Value) (needed []agents.Argument) {
	for key, value := range args.Members() {
		if name := string(key); value.IsString() && slices.Contains(locatingNames, name) {
			needed = append(needed, agents.Argument{Name: name, Value: value.Text()})
		}
	}
	return needed
}

// commandArgument returns a command under the name that a call has for one.
func commandArgument(args rawjson.Value, command string) agents.Argument {
	name, _ := firstArgument(args, commandNames)
	return agents.Argument{Name: cmp.Or(name, "command"), Value: command}
}

// scriptReload writes the call of a script that makes one call and prints its result.
func scriptReload(tool string, call NestedCall) string {
	source := agents.ScriptFor(call.Tool, string(call.Args))
	return agents.ReloadCall{Tool: tool, Args: []agents.Argument{{Name: scriptArg, Value: source}}}.String()
}

// shownWhole returns the files that a call shows in full. One end of a skill loads nothing.
func (u Use) shownWhole() []string {
	if u.Effect == Read && !u.isCommand && !u.isScript {
		return u.Paths
	}
	return u.whole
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

// skillName returns the name of the skill that a file of a call defines, or "".
func skillName(file string, args rawjson.Value) string {
	if !strings.HasSuffix(file, skillFile) {
		return ""
	}
	if !isAbsolute(file) {
		file = path.Join(workingFolder(args), file)
	}
	folder, base := path.Split(strings.ReplaceAll(file, `\`, "/"))
	if name := path.Base(folder); base == skillFile && name != "." && name != "/" {
		return name
	}
	return base
}
