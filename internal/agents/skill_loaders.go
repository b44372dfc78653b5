package agents

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// Agents built on an SDK name their own skill tools, so those are recognised by their words.
var (
	loaderName = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:` +
		`(?:load|view|read|get|use|activate|invoke|open|fetch)[_-]?skill` +
		`(?:[_-]?(?:content|instructions|details|file|resource|reference))?|` +
		`skill[_-]?(?:load|loader|view|read|get))$|^skill$|[^a-z]{2}skill$`)
	nameArguments = []string{"name", "skill", "skillname", "skillid", "id", "slug"}
	fileArguments = []string{"file", "filepath", "filename", "path", "resource", "resourcename", "referencepath"}
)

// plainLoader describes a tool that is in no agent's table, if its name says that it loads a skill.
func plainLoader(tool string, args rawjson.Value) (skillTool, bool) {
	if !mentions(tool, "skill") || !loaderName.MatchString(tool) {
		return skillTool{}, false
	}
	loader := skillTool{tool: tool}
	firstText := ""
	for name, value := range args.Members() {
		plain := strings.ToLower(strings.ReplaceAll(string(name), "_", ""))
		switch {
		case !value.IsString():
		case loader.nameArg == "" && slices.Contains(nameArguments, plain):
			loader.nameArg = string(name)
		case slices.Contains(fileArguments, plain):
			loader.fileArg = string(name)
		case firstText == "":
			firstText = string(name)
		}
	}
	loader.nameArg = cmp.Or(loader.nameArg, firstText)
	if loader.nameArg == "" { // the path is all that names the skill
		loader.nameArg = loader.fileArg
		loader.fileArg = ""
	}
	return loader, loader.nameArg != ""
}
