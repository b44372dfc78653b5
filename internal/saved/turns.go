package saved

import (
	"slices"
	"time"

	"github.com/compactd/compactd/internal/rawjson"
)

// turns joins content blocks into Anthropic messages: roles alternate, and results come first in each.
type turns struct {
	rows    []rawjson.Value
	role    string
	results []rawjson.Value
	others  []rawjson.Value
	// now is the time of what is being added. Each row's entry in times is that of its last block.
	now   time.Time
	times []time.Time
}

func (t *turns) add(role string, blocks ...rawjson.Value) {
	for _, block := range blocks {
		kind := block.Get("type").Text()
		if kind == "text" && block.Get("text").IsBlank() {
			continue
		}
		if role != t.role || t.times == nil {
			t.flush()
			t.role = role
			t.times = append(t.times, t.now)
		}
		t.times[len(t.times)-1] = t.now
		if kind == "tool_result" {
			t.results = append(t.results, block)
		} else {
			t.others = append(t.others, block)
		}
	}
}

func (t *turns) flush() {
	if blocks := slices.Concat(t.results, t.others); len(blocks) > 0 {
		row := rawjson.Value("{}").With("role", rawjson.Quote(t.role))
		t.rows = append(t.rows, row.With("content", rawjson.Array(blocks)))
	}
	t.results = nil
	t.others = nil
}

func (t *turns) messages() []rawjson.Value {
	t.flush()
	return t.rows
}

func blocksOf(content rawjson.Value) []rawjson.Value {
	switch {
	case content.IsString():
		return []rawjson.Value{textBlock(content)}
	case content.IsObject():
		return []rawjson.Value{content}
	}
	return slices.Collect(content.Elements())
}

// object is a JSON object that is being built.
type object rawjson.Value

// with sets a member, unless the value is absent.
func (o object) with(name string, value rawjson.Value) object {
	if value.IsNull() {
		return o
	}
	return object(rawjson.Value(o).With(name, value))
}

func (o object) value() rawjson.Value { return rawjson.Value(o) }

func textBlock(text rawjson.Value) rawjson.Value {
	return object(`{"type":"text"}`).with("text", text).value()
}

func thinkingBlock(text, signature rawjson.Value) rawjson.Value {
	return object(`{"type":"thinking","thinking":""}`).with("thinking", text).with("signature", signature).value()
}

func redactedThinkingBlock(data rawjson.Value) rawjson.Value {
	return object(`{"type":"redacted_thinking"}`).with("data", data).value()
}

func callBlock(id, name, input rawjson.Value) rawjson.Value {
	call := object(`{"type":"tool_use"}`).with("id", id).with("name", name)
	return call.with("input", rawjson.Value("{}")).with("input", input).value()
}

func resultBlock(id, content rawjson.Value, failed bool) rawjson.Value {
	result := object(`{"type":"tool_result"}`).with("tool_use_id", id).with("content", content)
	if failed {
		result = result.with("is_error", rawjson.Value("true"))
	}
	return result.value()
}

// mediaBlock returns an image or a document block.
func mediaBlock(kind string, source object) rawjson.Value {
	return object("{}").with("type", rawjson.Quote(kind)).with("source", source.value()).value()
}

func base64Source(mediaType, data rawjson.Value) object {
	return object(`{"type":"base64"}`).with("media_type", mediaType).with("data", data)
}
