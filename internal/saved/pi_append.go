package saved

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/compactd/compactd/internal/rawjson"
)

const (
	// piOwnSummary stands where pi requires a summary. The messages that follow it have the handoff.
	piOwnSummary = "The messages that follow are that history, shortened."
	// piNoUsage replaces a reply's usage, by which pi would compact again, and count the cost twice.
	piNoUsage = `{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"totalTokens":0,` +
		`"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0}}`
)

// piWriter turns Anthropic messages back into the entries of a pi session.
type piWriter struct {
	rows   []rawjson.Value
	newID  func() string
	moment time.Time
	// parent is nil in the first version of the format, which has no ids.
	parent rawjson.Value
	// replies has the session's replies by [piKey] of each block.
	replies   map[string]rawjson.Value
	lastReply rawjson.Value
	// calls has the calls that were written, by the id that they have in the transcript.
	calls map[string]rawjson.Value
}

// appendPi writes a compaction that keeps nothing before it, and then the history. The branch goes on, so
// the thinking level and the state of extensions still hold.
func appendPi(s *Session, c Compaction) []rawjson.Value {
	w := piWriter{
		newID: s.newIDs(), moment: s.nextMoment(), parent: s.last().Get("id"),
		replies: map[string]rawjson.Value{}, calls: map[string]rawjson.Value{},
	}
	var provider, model rawjson.Value
	for _, entry := range new(piReader).liveBranch(s.records) {
		if message := entry.Get("message"); message.Get("role").Is(`"assistant"`) {
			w.noteReply(message)
			provider, model = message.Get("provider"), message.Get("model")
		} else if entry.Get("type").Is(`"model_change"`) {
			provider, model = entry.Get("provider"), entry.Get("modelId")
		}
	}

	tokensBefore := cmp.Or(w.lastReply.Get("usage").Get("totalTokens").Scalar(), "0")
	w.add(object(`{"type":"compaction","fromHook":true}`).
		with("summary", rawjson.Quote(piOwnSummary)).with("tokensBefore", rawjson.Value(tokensBefore)))
	if w.parent == nil {
		w.rows[0] = w.rows[0].With("firstKeptEntryIndex", number(len(s.records)))
	} else {
		w.rows[0] = w.rows[0].With("firstKeptEntryId", w.parent)
	}
	for message := range rawjson.Trim(c.Transcript).Get("messages").Elements() {
		if blocks := blocksOf(message.Get("content")); message.Get("role").Is(`"assistant"`) {
			w.addReply(blocks)
		} else {
			w.addUser(blocks)
		}
	}
	if model != nil { // pi would otherwise go back to the model of the last reply
		w.add(object(`{"type":"model_change"}`).with("provider", provider).with("modelId", model))
	}
	return w.rows
}

// piKey identifies a block of the transcript. A call's arguments may have been shortened.
func piKey(block rawjson.Value) string { return cmp.Or(block.Get("id").Text(), string(block)) }

func (w *piWriter) noteReply(message rawjson.Value) {
	w.lastReply = message
	for _, block := range piReplyBlocks(message.Map()) {
		w.replies[piKey(block)] = message
	}
}

// addReply takes each block from the reply that it came from, which has what only its provider reads.
func (w *piWriter) addReply(blocks []rawjson.Value) {
	origin, found := w.replies[piKey(blocks[len(blocks)-1])]
	if !found {
		origin = w.lastReply
	}
	originals, asRead := blocksOf(origin.Get("content")), piReplyBlocks(origin.Map())
	hasThinking := slices.ContainsFunc(blocks, func(b rawjson.Value) bool { return b.Get("thinking") != nil })
	// OpenAI looks an item up by its id, and refuses it if its reasoning is gone.
	dropsItemIDs := !hasThinking && strings.HasSuffix(origin.Get("api").Text(), "-responses")
	stopReason := "stop"
	var content []rawjson.Value
	for _, block := range blocks {
		native := block
		if at := slices.IndexFunc(asRead, func(b rawjson.Value) bool { return piKey(b) == piKey(block) }); at >= 0 {
			native = originals[at]
		}
		if dropsItemIDs {
			native = native.Without("textSignature")
		}
		if id := block.Get("id").Text(); block.Get("type").Is(`"tool_use"`) {
			native = native.With("type", rawjson.Quote("toolCall"))
			native = native.Without("input").With("arguments", block.Get("input"))
			if callID, _, _ := strings.Cut(id, "|"); dropsItemIDs {
				native = native.With("id", rawjson.Quote(callID))
			}
			w.calls[id] = native
			stopReason = "toolUse"
		}
		content = append(content, native)
	}
	message := object(`{"role":"assistant","usage":`+piNoUsage+`}`).with("stopReason", rawjson.Quote(stopReason))
	for _, name := range []string{"api", "provider", "model"} {
		message = message.with(name, origin.Get(name))
	}
	w.addMessage(message, content)
}

func (w *piWriter) addUser(blocks []rawjson.Value) {
	var words []rawjson.Value
	for _, block := range blocks {
		if !block.Get("type").Is(`"tool_result"`) {
			words = append(words, block)
			continue
		}
		call := w.calls[block.Get("tool_use_id").Text()]
		result := object(`{"role":"toolResult"}`).with("isError", boolean(block.Get("is_error").Is("true"))).
			with("toolCallId", block.Get("tool_use_id")).with("toolCallId", call.Get("id")).
			with("toolName", call.Get("name"))
		w.addMessage(result, blocksOf(block.Get("content")))
	}
	if len(words) > 0 {
		w.addMessage(object(`{"role":"user"}`), words)
	}
}

func (w *piWriter) addMessage(message object, blocks []rawjson.Value) {
	for at, block := range blocks {
		if source := block.Get("source"); block.Get("type").Is(`"image"`) && source != nil {
			image := object(`{"type":"image"}`).with("mimeType", source.Get("media_type"))
			blocks[at] = image.with("data", source.Get("data")).value()
		}
	}
	message = message.with("timestamp", number(w.moment.UnixMilli()))
	w.add(object(`{"type":"message"}`).with("message", withContent(message, blocks)))
}

func (w *piWriter) add(entry object) {
	if w.parent != nil {
		id := rawjson.Quote(w.newID())
		entry = entry.with("id", id).with("parentId", w.parent)
		w.parent = id
	}
	w.rows = append(w.rows, entry.with("timestamp", timestamp(w.moment)).value())
}
