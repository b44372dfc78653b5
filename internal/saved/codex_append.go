package saved

import (
	"slices"
	"strconv"

	"github.com/compactd/compactd/internal/rawjson"
)

// codexAppender returns nil for a fork whose history starts in another file. A compaction would replace
// that part too, without having seen it.
func codexAppender(records []record) appender {
	hasOwnHistory := func(r record) bool { return r.Get("payload").Get("replacement_history").IsArray() }
	if !records[0].Get("payload").Get("history_base").IsNull() && !slices.ContainsFunc(records, hasOwnHistory) {
		return nil
	}
	return appendCodex
}

// appendCodex writes the row with which Codex replaces its history. That row also makes Codex forget which
// instructions the history has, so the rows that say so follow it again.
func appendCodex(s *Session, c Compaction) []rawjson.Value {
	var worldStates []rawjson.Value
	var turnContext, tokenCount rawjson.Value
	for _, r := range s.records {
		payload := r.Get("payload")
		switch kind := r.Get("type").Text(); {
		case kind == "compacted":
			worldStates, turnContext = nil, nil
		case kind == "world_state" && payload.Get("full").Is("true"):
			worldStates = []rawjson.Value{r.Value}
		case kind == "world_state":
			worldStates = append(worldStates, r.Value)
		case kind == "turn_context":
			turnContext = r.Value
		case payload.Get("type").Is(`"token_count"`) && payload.Get("info").IsObject():
			tokenCount = r.Value
		}
	}

	payload := object(`{"message":""}`).with("replacement_history", rawjson.Trim(c.Transcript).Get("input"))
	rows := append([]rawjson.Value{object(`{"type":"compacted"}`).with("payload", payload.value()).value()},
		worldStates...)
	if turnContext != nil {
		rows = append(rows, turnContext)
	}
	if tokenCount != nil {
		rows = append(rows, withCodexUsage(tokenCount, c.Tokens))
	}

	written := timestamp(s.nextMoment())
	ordinal, err := strconv.Atoi(string(s.last().Get("ordinal")))
	for at := range rows {
		rows[at] = rows[at].Without(stampMember).With("timestamp", written)
		if err == nil { // older versions do not number their rows
			rows[at] = rows[at].With("ordinal", number(ordinal+1+at))
		}
	}
	return rows
}

// withCodexUsage replaces the last usage, by which Codex would compact again. The session's totals stay.
func withCodexUsage(row rawjson.Value, tokens int) rawjson.Value {
	usage := object(`{"cached_input_tokens":0,"output_tokens":0,"reasoning_output_tokens":0}`).
		with("input_tokens", number(tokens)).with("total_tokens", number(tokens))
	payload := row.Get("payload")
	return row.With("payload", payload.With("info", payload.Get("info").With("last_token_usage", usage.value())))
}
