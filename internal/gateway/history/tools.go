package history

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// tools says how an agent can get removed text back.
type tools struct {
	// recall is its name for the gateway's recall tool, and shell that of its shell. Either may be "".
	recall, shell string
	// readsArchive is true if it has a recall tool of its own, which takes references to the archive.
	readsArchive bool
}

// recallName allows for the prefix that a host adds to the name of an MCP server's tool.
var recallName = regexp.MustCompile(`[\w-]{0,64}` + agents.RecallTool + `\b`)

// toolsOf reads the request's own declarations, which Codex may also put in the first items of its input.
func toolsOf(t *transcript.Transcript) (found tools) {
	found.read(t.Tools(), 0)
	for _, row := range transcript.RawRows(t.Rows[:t.PromptRows()]) {
		found.read(row.Get("tools"), 0)
	}
	if found.recall != "" {
		found.shell = ""
	}
	return found
}

func (found *tools) read(declared rawjson.Value, depth int) {
	const deepest = 2
	if depth > deepest {
		return
	}
	for tool := range declared.Elements() {
		members := tool.Map()
		for _, wrapper := range []string{"function", "toolSpec"} {
			if members[wrapper].IsObject() {
				members = members[wrapper].Map()
			}
		}
		for _, group := range []string{"tools", "functionDeclarations", "function_declarations"} {
			found.read(members[group], depth+1)
		}
		// A tool that the provider defines may have only a type.
		name := cmp.Or(members["name"].Text(), members["type"].Text())
		switch {
		case !events.IsToolName(name):
		case strings.HasSuffix(name, agents.RecallTool) && bytes.Contains(tool, []byte(`"ref"`)):
			found.readsArchive = true
		case strings.HasSuffix(name, agents.RecallTool):
			found.recall = name
		case agents.IsScriptTool(name):
			found.readScriptTool(members["description"].Text())
		case found.shell == "" && toolcall.IsShell(name):
			found.shell = name
		}
	}
}

var scriptShell = regexp.MustCompile(`\b(?:exec_command|shell_command)\b`)

// readScriptTool finds the tools that a script can call, which only its tool's description declares.
func (found *tools) readScriptTool(description string) {
	if at := strings.Index(description, agents.RecallTool); at >= 0 {
		const nearby = 100
		name := recallName.FindString(description[max(0, at-nearby):])
		found.recall = "tools." + cmp.Or(name, agents.RecallTool)
	} else if name := scriptShell.FindString(description); name != "" {
		found.shell = "tools." + name
	}
}
