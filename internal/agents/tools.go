package agents

import "slices"

// RecallTool is the name of compactd's own tool.
const RecallTool = "compactd_recall"

// IsAskTool reports whether a tool's result is the user speaking.
func IsAskTool(tool string) bool { return slices.Contains(known.askTools, tool) }

// IsDelegateTool reports whether a tool's result is another agent's report.
func IsDelegateTool(tool string) bool { return slices.Contains(known.delegateTools, tool) }

// IsTodoTool reports whether a tool keeps the todo list.
func IsTodoTool(tool string) bool {
	_, found := findTodoTool(tool)
	return found
}

// IsStub reports whether text is what an agent's own compactor leaves in the place of a result.
func IsStub(text string) bool { return hasAnyPrefix(text, known.stubPrefixes) }

// StubPrefixes start the texts that [IsStub] knows.
func StubPrefixes() []string { return known.stubPrefixes }
