package transcript

import (
	"bytes"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/tokens"
)

// Tools returns the body's list of tool definitions, or nil.
func (t *Transcript) Tools() rawjson.Value {
	if t.syntax.toolsIn != "" {
		return t.Setting(t.syntax.toolsIn).Get("tools")
	}
	return t.Setting("tools")
}

// measureTools estimates the body's tool definitions. A deferred tool costs nothing until a block loads it.
func (m *measurer) measureTools(t *Transcript) int {
	tools := t.Tools()
	if tools.IsNull() {
		return 0
	}
	if bytes.Contains(tools, []byte(`defer_loading"`)) {
		loaded := loadedTools(t)
		var read []rawjson.Value
		for tool := range tools.Elements() {
			if !tool.Get("defer_loading").Is("true") || loaded[tool.Get("name").Text()] {
				read = append(read, tool)
			}
		}
		tools = rawjson.Array(read)
	}
	return m.jsonTokens(tools)
}

// loadedTools returns the names in the blocks that load tools, all of which are pinned.
// Responses items are left out: they repeat the definitions that they load, and are counted for them.
func loadedTools(t *Transcript) map[string]bool {
	loaded := map[string]bool{}
	for _, b := range t.Blocks {
		if !b.Pinned || b.hashedWhole {
			continue
		}
		for member, text := range b.raw.Strings() {
			if string(member) == "tool_name" || string(member) == "name" {
				loaded[text.Text()] = true
			}
		}
	}
	return loaded
}

// jsonTokens estimates a value that the model reads with its names and punctuation, such as a schema.
func (m *measurer) jsonTokens(value rawjson.Value) int {
	m.scratch = value.AppendCompact(m.scratch[:0])
	return tokens.Estimate(m.scratch)
}
