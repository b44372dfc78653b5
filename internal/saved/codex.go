package saved

import (
	"slices"
	"strconv"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
)

// readCodex reads a rollout: a log of Responses items among other events.
func readCodex(records []record) (*File, error) {
	var items []rawjson.Value
	settings := map[string]rawjson.Value{}
	for _, r := range records {
		switch payload := r.Get("payload"); r.Get("type").Text() {
		case "session_meta":
			settings["instructions"] = payload.Get("base_instructions").Get("text")
			if settings["instructions"] == nil {
				settings["instructions"] = payload.Get("instructions")
			}
		case "turn_context":
			settings["model"] = payload.Get("model")
		case "response_item":
			// A ghost snapshot is Codex's own undo record, which no model sees.
			if payload.IsObject() && !payload.Get("type").Is(`"ghost_snapshot"`) {
				items = append(items, payload)
			}
		case "compacted":
			items = slices.Collect(payload.Get("replacement_history").Elements())
			if items == nil && !payload.Get("message").IsBlank() {
				part := rawjson.Value(`{"type":"input_text"}`).With("text", payload.Get("message"))
				message := rawjson.Value(`{"type":"message","role":"user"}`)
				items = append(items, message.With("content", rawjson.Array([]rawjson.Value{part})))
			}
		case "event_msg":
			turns, err := strconv.Atoi(string(payload.Get("num_turns")))
			if err == nil && payload.Get("type").Is(`"thread_rolled_back"`) {
				items = withoutLastTurns(items, turns)
			}
		}
	}
	if len(items) == 0 {
		return nil, errNoMessages
	}
	return asRequest("Codex", "input", items, settings), nil
}

func withoutLastTurns(items []rawjson.Value, turns int) []rawjson.Value {
	for at := len(items) - 1; at >= 0 && turns > 0; at-- {
		if !items[at].Get("role").Is(`"user"`) {
			continue
		}
		for part := range items[at].Get("content").Elements() {
			if agents.AuthorOf(part.Get("text").Text()) == agents.Person {
				items = items[:at]
				turns--
				break
			}
		}
	}
	return items
}
