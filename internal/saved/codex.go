package saved

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
)

// readCodex reads a rollout: a log of Responses items among other events.
func readCodex(records []record) (*File, error) {
	var items []rawjson.Value
	var warn warnings
	var meta, model rawjson.Value
	// An item is known by its place in the file, since two can have the same text.
	written := map[*byte]time.Time{}
	for _, r := range records {
		payload := r.Get("payload")
		switch kind := r.Get("type").Text(); kind {
		case "session_meta":
			meta = payload
		case "turn_context":
			model = payload.Get("model")
		case "response_item":
			if payload.IsObject() {
				items = append(items, payload)
				written[&payload[0]] = timeOf(r.Get("timestamp"))
			}
		case "compacted":
			items = afterCodexCompaction(items, payload)
		case "event_msg":
			turns, err := strconv.Atoi(string(payload.Get("num_turns")))
			if err == nil && payload.Get("type").Is(`"thread_rolled_back"`) {
				items = withoutLastTurns(items, turns)
			}
		case "world_state", "token_usage_record":
		default:
			warn.unknown("records", kind, r.Value)
		}
	}
	var sent []rawjson.Value
	var times []time.Time
	for _, item := range items {
		// A ghost snapshot is Codex's own undo record, which no model sees.
		if item.IsObject() && !item.Get("type").Is(`"ghost_snapshot"`) {
			sent = append(sent, item.Without("internal_chat_message_metadata_passthrough"))
			times = append(times, written[&item[0]])
		}
	}
	settings := map[string]rawjson.Value{"model": model, "instructions": codexInstructions(meta, sent)}
	return asSession("Codex", "input", sent, times, settings, warn)
}

// codexInstructions returns the session's prompt, unless one of its messages holds that already.
// Newer versions log the prompt as a developer message too; the oldest wrapped it in a user message.
func codexInstructions(meta rawjson.Value, items []rawjson.Value) rawjson.Value {
	prompt := meta.Get("base_instructions").Get("text")
	carrier := "developer"
	if prompt.IsNull() {
		prompt = meta.Get("instructions")
		carrier = "user"
	}
	text := strings.TrimSpace(prompt.Text())
	for _, item := range items {
		if item.Get("role").Text() != carrier {
			continue
		}
		for _, part := range blocksOf(item.Get("content")) {
			if strings.Contains(part.Get("text").Text(), text) {
				return nil
			}
		}
	}
	return prompt
}

// afterCodexCompaction returns the history that a compaction left. Older versions logged only the
// summary, and put it after the user's and the developer's messages.
func afterCodexCompaction(items []rawjson.Value, compaction rawjson.Value) []rawjson.Value {
	if history := compaction.Get("replacement_history"); history.IsArray() {
		return slices.Collect(history.Elements())
	}
	if compaction.Get("message").IsBlank() {
		return items
	}
	items = slices.DeleteFunc(items, func(item rawjson.Value) bool {
		role := item.Get("role").Text()
		return role != "user" && role != "developer"
	})
	part := rawjson.Value(`{"type":"input_text"}`).With("text", compaction.Get("message"))
	message := rawjson.Value(`{"type":"message","role":"user"}`)
	return append(items, message.With("content", rawjson.Array([]rawjson.Value{part})))
}

func withoutLastTurns(items []rawjson.Value, turns int) []rawjson.Value {
	for at := len(items) - 1; at >= 0 && turns > 0; at-- {
		if !items[at].Get("role").Is(`"user"`) {
			continue
		}
		for part := range items[at].Get("content").Elements() {
			if agents.HasWords(part.Get("text").Text()) {
				items = items[:at]
				turns--
				break
			}
		}
	}
	return items
}
