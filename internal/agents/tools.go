package agents

import (
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// RecallTool is the name of compactd's own tool.
const RecallTool = "compactd_recall"

// askTool matches the names that people give to a tool of their own that asks the user.
var askTool = regexp.MustCompile(`(?i)(?:^|[_.])` +
	`(?:ask_?(?:the_?)?(?:user|human|(?:user_?|clarifying_?)?questions?)|(?:get|request)_?(?:user|human)_?input)$`)

// IsAskTool reports whether a tool's result is the user speaking.
func IsAskTool(tool string) bool {
	return slices.Contains(known.askTools, tool) || mentions(tool, "ask", "input") && askTool.MatchString(tool)
}

// mentions reports whether a name holds one of some words, in any case. It spares most calls a slower pattern.
func mentions(name string, words ...string) bool { return containsAny(strings.ToLower(name), words) }

// IsDelegateTool reports whether a tool's result is another agent's report.
func IsDelegateTool(tool string) bool { return slices.Contains(known.delegateTools, tool) }

// IsTodoTool reports whether a call keeps the todo list.
func IsTodoTool(tool string, args rawjson.Value) bool {
	_, found := findTodoTool(tool, args)
	return found
}

// IsStub reports whether text is what an agent's own compactor leaves in the place of a result.
func IsStub(text string) bool { return hasAnyPrefix(text, known.stubPrefixes) }
