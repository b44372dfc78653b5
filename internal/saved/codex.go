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
			if settings["instructions"] = payload.Get("base_instructions").Get("text"); settings["instructions"] == nil {
				settings["instructions"] = payload.Get("instructions")
			}
		case "turn_context":
			settings["model"] = payload.Get("model")
		case "response_item":
			if payload.IsObject() && !payload.Get("type").Is(`"ghost_snapshot"`) { // that one is Codex's own undo record
				items = append(items, payload)
			}
		case "compacted":
			if items = slices.Collect(payload.Get("replacement_history").Elements()); items == nil && !payload.Get("message").IsBlank() {
				part := rawjson.Value(`{"type":"input_text"}`).With("text", payload.Get("message"))
				items = append(items, rawjson.Value(`{"type":"message","role":"user"}`).With("content", rawjson.Array([]rawjson.Value{part})))
			}
		case "event_msg":
			if turns, err := strconv.Atoi(string(payload.Get("num_turns"))); err == nil && payload.Get("type").Is(`"thread_rolled_back"`) {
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
				items, turns = items[:at], turns-1
				break
			}
		}
	}
	return items
}
