package saved

import "github.com/compactd/compactd/internal/rawjson"

// messageFields are the fields of a history entry that the agent sends to its model.
var messageFields = []string{
	"role", "content", "tool_calls", "tool_call_id", "thinking_blocks", "reasoning_content", "cache_control",
}

// readSWEAgent reads a trajectory's history, which is Chat messages with bookkeeping beside them.
func readSWEAgent(history rawjson.Value) *File {
	var rows []rawjson.Value
	var main string
	for entry := range history.Elements() {
		m := entry.Map()
		if rows == nil {
			main = m["agent"].Text()
		}
		if m["agent"] != nil && m["agent"].Text() != main {
			continue
		}
		if m["role"] == nil || m["content"] == nil && m["tool_calls"] == nil {
			// Another agent's history. Passed on whole, it lets the transcript's parser say where the text is.
			rows = append(rows, entry)
			continue
		}
		for id := range m["tool_call_ids"].Elements() {
			m["tool_call_id"] = id
			break
		}
		row := rawjson.Value("{}")
		for _, name := range messageFields {
			if m[name] != nil && (name == "content" || !m[name].IsNull() && !m[name].Is("[]")) {
				row = row.With(name, m[name])
			}
		}
		rows = append(rows, row)
	}
	return asRequest("SWE-agent", "messages", rows, nil)
}
