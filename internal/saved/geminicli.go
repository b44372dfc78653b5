package saved

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/rawjson"
)

// geminiCommand matches what Gemini CLI answers by itself. A request that starts with a path does not match.
var geminiCommand = regexp.MustCompile(`^\s*(/[\w:-]+|\?)(\s|$)`)

func isGeminiCLI(first map[string]rawjson.Value) bool {
	return first["sessionId"].IsString() && first["projectHash"].IsString()
}

// geminiCheckpoint returns the contents of a saved chat, or of the checkpoint before an edit, or else nil.
// In the latter, "history" is only what the screen showed. Qwen Code writes the same files.
func geminiCheckpoint(file map[string]rawjson.Value) []rawjson.Value {
	for _, name := range []string{"clientHistory", "history"} {
		contents := slices.Collect(file[name].Elements())
		if len(contents) > 0 && contents[0].Get("parts").IsArray() {
			return contents
		}
	}
	return nil
}

// readGeminiCLI reads a session in either form: one JSON object, or a log of changes to it.
func readGeminiCLI(records []record) (*File, error) {
	var warn warnings
	var messages []rawjson.Value
	for _, message := range replayGeminiLog(records, &warn) {
		switch kind := message.Get("type").Text(); kind {
		case "user", "gemini":
			if message.Get("content") == nil && message.Get("toolCalls") == nil && message.Get("thoughts") == nil {
				warn.noContent(message)
			}
			messages = append(messages, message)
		case "info", "warning", "error":
		default:
			warn.unknown("messages", kind, message)
		}
	}

	var contents []rawjson.Value
	var times []time.Time
	var now time.Time
	add := func(role string, parts []rawjson.Value) {
		if len(parts) > 0 {
			content := object("{}").with("role", rawjson.Quote(role)).with("parts", rawjson.Array(parts))
			contents = append(contents, content.value())
			times = append(times, now)
		}
	}
	for at, message := range messages {
		now = timeOf(message.Get("timestamp"))
		parts := geminiParts(message.Get("content"))
		if message.Get("type").Is(`"user"`) {
			if len(parts) != 1 || !geminiCommand.MatchString(parts[0].Get("text").Text()) {
				add("user", parts)
			}
			continue
		}
		var following []rawjson.Value
		if at+1 < len(messages) {
			following = geminiParts(messages[at+1].Get("content"))
		}
		add("model", geminiReply(message, parts))
		for call := range message.Get("toolCalls").Elements() {
			now = timeOf(call.Get("timestamp"))
		}
		add("user", geminiResults(message, following))
	}
	return asSession("Gemini CLI", "contents", contents, times, nil, warn)
}

// replayGeminiLog returns the messages as they stand after the last record.
func replayGeminiLog(records []record, warn *warnings) (messages []rawjson.Value) {
	indexByID := map[string]int{}
	// A message is written again, whole, whenever it changes.
	put := func(message rawjson.Value) {
		id := message.Get("id").Text()
		if at, known := indexByID[id]; known && id != "" {
			messages[at] = message
			return
		}
		indexByID[id] = len(messages)
		messages = append(messages, message)
	}
	truncate := func(length int) {
		messages = messages[:length]
		maps.DeleteFunc(indexByID, func(_ string, at int) bool { return at >= length })
	}
	for _, r := range records {
		switch fields := r.Map(); {
		case fields["$rewindTo"].IsString():
			at, known := indexByID[fields["$rewindTo"].Text()]
			if !known {
				warn.add("line %d rewinds to a message that is not in the file, which empties the history.", r.line)
			}
			truncate(at)
		case fields["id"].IsString():
			put(r.Value)
		case fields["$set"].IsObject():
			replacement := fields["$set"].Get("messages")
			if replacement.IsArray() {
				truncate(0)
			}
			for message := range replacement.Elements() {
				put(message)
			}
		case isGeminiCLI(fields):
			for message := range fields["messages"].Elements() {
				put(message)
			}
		default:
			for name := range r.Members() {
				warn.unknown("records", string(name), r.Value)
				break
			}
		}
	}
	return messages
}

// geminiParts reads content that is a string, a part, or a list of either.
func geminiParts(content rawjson.Value) (parts []rawjson.Value) {
	values := []rawjson.Value{content}
	if content.IsArray() {
		values = slices.Collect(content.Elements())
	}
	for _, value := range values {
		switch {
		case value.IsBlank():
		case value.IsString():
			parts = append(parts, object("{}").with("text", value).value())
		default:
			parts = append(parts, value)
		}
	}
	return parts
}

// geminiReply adds a reply's thoughts and calls to its content, unless the content has them already.
func geminiReply(message rawjson.Value, content []rawjson.Value) (parts []rawjson.Value) {
	isComplete := slices.ContainsFunc(content, func(part rawjson.Value) bool {
		return part.Get("functionCall").IsObject() || part.Get("thought").Is("true")
	})
	if isComplete {
		return content
	}
	for thought := range message.Get("thoughts").Elements() {
		text := thought.Get("description").Text()
		if subject := thought.Get("subject").Text(); subject != "" {
			text = "**" + subject + "** " + text
		}
		parts = append(parts, object(`{"thought":true}`).with("text", rawjson.Quote(text)).value())
	}
	parts = append(parts, content...)
	for call := range message.Get("toolCalls").Elements() {
		function := object("{}").with("id", call.Get("id")).with("name", call.Get("name"))
		function = function.with("args", call.Get("args"))
		parts = append(parts, object("{}").with("functionCall", function.value()).value())
	}
	return parts
}

// geminiResults returns the results of a reply's calls, each once. Gemini CLI may also store a result
// under the other calls of its reply, and in the message that follows.
func geminiResults(message rawjson.Value, following []rawjson.Value) (results []rawjson.Value) {
	answered := map[string]bool{}
	noteAnswers := func(parts []rawjson.Value) {
		for _, part := range parts {
			if id := part.Get("functionResponse").Get("id").Text(); id != "" {
				answered[id] = true
			}
		}
	}
	noteAnswers(following)
	for call := range message.Get("toolCalls").Elements() {
		if answered[call.Get("id").Text()] {
			continue
		}
		result := call.Get("result")
		if result.IsString() {
			response := object("{}").with("id", call.Get("id")).with("name", call.Get("name"))
			response = response.with("response", object("{}").with("output", result).value())
			result = object("{}").with("functionResponse", response.value()).value()
		}
		parts := slices.DeleteFunc(geminiParts(result), func(part rawjson.Value) bool {
			return answered[part.Get("functionResponse").Get("id").Text()]
		})
		noteAnswers(parts)
		results = append(results, parts...)
	}
	return results
}
