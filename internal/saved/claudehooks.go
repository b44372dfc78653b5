package saved

import (
	"cmp"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// claudeHookTexts returns what the model is told of a hook's attachment, which may be nothing.
// It reports false for an attachment of any other type.
func claudeHookTexts(attachment rawjson.Value) (texts []string, isHook bool) {
	fields := attachment.Map()
	event := fields["hookEvent"].Text()
	// The name is the event with what it matched, such as "PostToolUse:Edit".
	name := cmp.Or(fields["hookName"].Text(), event)
	add := func(label, text string) {
		if text != "" {
			texts = append(texts, label+text)
		}
	}
	switch fields["type"].Text() {
	case "hook_additional_context":
		var lines []string
		for _, block := range blocksOf(fields["content"]) {
			lines = append(lines, cmp.Or(block.Text(), block.Get("text").Text()))
		}
		add(name+" hook additional context: ", strings.Join(lines, "\n"))
	case "hook_success":
		// What a hook prints on other events is shown only to the user.
		if event == "SessionStart" || event == "UserPromptSubmit" {
			add(name+" hook success: ", fields["content"].Text())
		}
	case "hook_blocking_error":
		failure := fields["blockingError"]
		label := name + ` hook blocking error from command: "` + failure.Get("command").Text() + `": `
		add(label, failure.Get("blockingError").Text())
	case "hook_stopped_continuation":
		add(name+" hook stopped continuation: ", fields["message"].Text())
	case "async_hook_response":
		response := fields["response"]
		add("", response.Get("systemMessage").Text())
		add("", response.Get("hookSpecificOutput").Get("additionalContext").Text())
	default:
		return nil, false
	}
	return texts, true
}
