package saved

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// claudeAppender returns nil for a log such as that of --output-format stream-json, which cannot be resumed.
func claudeAppender(records []record) appender {
	if !slices.ContainsFunc(records, isClaudeMessage) {
		return nil
	}
	return appendClaudeCode
}

func isClaudeMessage(r record) bool {
	return r.Get("message").IsObject() && r.Get("sessionId").IsString() && r.Get("parentUuid") != nil
}

// claudeWriter makes a chain of rows, each with one block, as Claude Code stores them.
type claudeWriter struct {
	rows  []rawjson.Value
	newID func() string
	// envelope has the members that every row repeats, and the next row's parent.
	envelope object
	// origins has, for each text block that Claude Code added by itself, the row that it came from.
	origins map[string]claudeOrigin
}

type claudeOrigin struct {
	row    rawjson.Value
	blocks []rawjson.Value
}

// appendClaudeCode writes the history as a new branch with a root of its own, and then names its leaf.
//
// There is no compact_boundary, which would disown all rows before it. So the old branch still holds if
// the last row was never written, or if an agent that had the session open goes on from there.
func appendClaudeCode(s *Session, c Compaction) []rawjson.Value {
	w := claudeWriter{newID: s.newIDs(), origins: map[string]claudeOrigin{}}
	var newest, lastPrompt rawjson.Value
	for _, r := range s.records {
		w.noteOrigin(r)
		if isClaudeMessage(r) {
			newest = r.Value
		} else if r.Get("type").Is(`"last-prompt"`) {
			lastPrompt = r.Get("lastPrompt")
		}
	}
	w.envelope = object(`{"parentUuid":null,"isSidechain":false}`).with("timestamp", timestamp(s.nextMoment()))
	for _, name := range []string{"sessionId", "cwd", "version", "gitBranch", "userType", "entrypoint", "slug"} {
		w.envelope = w.envelope.with(name, newest.Get(name))
	}

	body := rawjson.Trim(c.Transcript)
	for message := range body.Get("messages").Elements() {
		if blocks := blocksOf(message.Get("content")); message.Get("role").Is(`"assistant"`) {
			w.addReply(blocks, body.Get("model"))
		} else {
			w.addUser(blocks)
		}
	}
	leaf := object(`{"type":"last-prompt"}`).with("lastPrompt", lastPrompt).with("sessionId", newest.Get("sessionId"))
	return append(w.rows, leaf.with("leafUuid", w.envelope.value().Get("parentUuid")).value())
}

func (w *claudeWriter) noteOrigin(r record) {
	fields := r.Map()
	if fields["isSidechain"].Is("true") || fields["attachment"] == nil && !fields["isMeta"].Is("true") {
		return
	}
	blocks := blocksOf(newClaudeRecord(fields).message["content"])
	if len(blocks) > 0 {
		w.origins[string(blocks[0])] = claudeOrigin{r.Value, blocks}
	}
}

// addReply leaves out the usage, by which Claude Code would compact again. The id is new, since it
// merges all rows that share one.
func (w *claudeWriter) addReply(blocks []rawjson.Value, model rawjson.Value) {
	id := rawjson.Quote("msg_" + strings.ReplaceAll(w.newID(), "-", ""))
	message := object(`{"type":"message","role":"assistant"}`).with("id", id).with("model", model)
	for at := range blocks {
		w.add(object(`{"type":"assistant"}`).with("message", withContent(message, blocks[at:at+1])))
	}
}

// addUser writes an attachment that has stayed, such as CLAUDE.md, as that attachment. As plain text,
// Claude Code would not know that the model has it, and would send it a second time.
func (w *claudeWriter) addUser(blocks []rawjson.Value) {
	for len(blocks) > 0 {
		origin := w.origins[string(blocks[0])]
		size := len(origin.blocks)
		isWhole := size <= len(blocks) && slices.EqualFunc(origin.blocks, blocks[:size], slices.Equal)
		if isWhole && origin.row.Get("attachment") != nil {
			w.add(object(origin.row))
			blocks = blocks[size:]
			continue
		}
		row := object(`{"type":"user"}`).with("isMeta", origin.row.Get("isMeta"))
		w.add(row.with("message", withContent(object(`{"role":"user"}`), blocks[:1])))
		blocks = blocks[1:]
	}
}

func (w *claudeWriter) add(row object) {
	id := rawjson.Quote(w.newID())
	linked := row.with("uuid", id).value()
	for name, value := range w.envelope.value().Members() {
		linked = linked.With(string(name), value)
	}
	w.rows = append(w.rows, linked)
	w.envelope = w.envelope.with("parentUuid", id)
}

func withContent(message object, blocks []rawjson.Value) rawjson.Value {
	return message.with("content", rawjson.Array(blocks)).value()
}
