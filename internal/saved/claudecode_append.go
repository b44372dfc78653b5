package saved

import (
	"cmp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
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
	// origins has the rows that Claude Code added by itself, each under its first text.
	origins map[string]claudeOrigin
}

type claudeOrigin struct {
	row   rawjson.Value
	texts []string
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
	// A queued command is the user speaking, who may have said the same in a message.
	isAttachment := fields["attachment"] != nil && !fields["attachment"].Get("type").Is(`"queued_command"`)
	if fields["isSidechain"].Is("true") || !isAttachment && !fields["isMeta"].Is("true") {
		return
	}
	if texts := claudeTexts(blocksOf(newClaudeRecord(fields).message["content"])); len(texts) > 0 {
		w.origins[texts[0]] = claudeOrigin{r.Value, texts}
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
	texts := claudeTexts(blocks)
	for at := 0; at < len(blocks); {
		if origin, found := w.attachmentAt(texts[at:]); found {
			w.add(object(origin.row))
			at += len(origin.texts)
			continue
		}
		block, quoted := w.liftAttachments(blocks[at])
		row := object(`{"type":"user"}`).with("isMeta", w.origins[texts[at]].row.Get("isMeta"))
		w.add(row.with("message", withContent(object(`{"role":"user"}`), []rawjson.Value{block})))
		for _, attachment := range quoted {
			w.add(object(attachment))
		}
		at++
	}
}

// attachmentAt finds the attachment that the texts start with, if they have all of it.
func (w *claudeWriter) attachmentAt(texts []string) (claudeOrigin, bool) {
	origin := w.origins[texts[0]]
	isWhole := slices.Equal(origin.texts, texts[:min(len(texts), len(origin.texts))])
	return origin, isWhole && origin.row.Get("attachment") != nil
}

// liftAttachments takes the attachments that a handoff quotes out of it, and returns their rows.
func (w *claudeWriter) liftAttachments(block rawjson.Value) (_ rawjson.Value, rows []rawjson.Value) {
	text := block.Get("text").Text()
	handoff, _, found := notes.FindHandoff(text)
	if !found {
		return block, nil
	}
	var quotes []string
	for _, quote := range handoff.Quotes.Items {
		if quote.Source == notes.Instruction {
			quotes = append(quotes, quote.Text)
		}
	}
	for at := 0; at < len(quotes); {
		origin, found := w.attachmentAt(quotes[at:])
		if !found {
			at++
			continue
		}
		for _, quote := range origin.texts {
			text = strings.Replace(text, "\n"+notes.Quote{Source: notes.Instruction, Text: quote}.String(), "", 1)
		}
		rows = append(rows, origin.row)
		at += len(origin.texts)
	}
	heading, _ := notes.QuoteHeadings()
	text = strings.Replace(text, heading+"\n\n", "", 1) // if nothing is left under it
	return block.With("text", rawjson.Quote(text)), rows
}

// claudeTexts returns each block's text as a handoff would quote it, or the whole of a block that has none.
func claudeTexts(blocks []rawjson.Value) (texts []string) {
	for _, block := range blocks {
		texts = append(texts, cmp.Or(notes.IndentFrames(strings.TrimSpace(block.Get("text").Text())), string(block)))
	}
	return texts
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
