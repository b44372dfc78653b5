package transcript

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// This file names the inputs that look like a transcript but would be miscounted or damaged as one.

// shapeError refuses such an input, and says what to do instead.
type shapeError struct{ found, advice string }

func (e shapeError) Error() string { return e.found + "; " + e.advice }

const sendTheRequest = "send the request as it goes to the provider: " +
	"Chat Completions, Anthropic Messages, Responses, Gemini or Converse"

const oneFormat = "a transcript must keep to one format"

func foreign(shape string) error { return shapeError{"it is " + shape, sendTheRequest} }

func heldByProvider(sign string) error {
	return shapeError{sign + ", so the provider holds part of the transcript", "send the whole input instead"}
}

// refuseBody refuses a body whose messages are not all that the model reads.
func refuseBody(t *Transcript) error {
	switch {
	case t.Setting("thread").Get("type").Is(`"continue"`):
		return heldByProvider(`the body continues a "thread"`)
	case isConverseBody(t.body) && t.syntax.toolsIn == "":
		return shapeError{"the body is a Bedrock Converse request", "its format is converse"}
	}
	return nil
}

// refuseRows refuses what shows only once all rows are read.
func (p *parser) refuseRows() error {
	if p.lenient {
		return nil
	}
	if refuse := p.t.syntax.refuse; refuse != nil {
		if err := refuse(p); err != nil {
			return err
		}
	}
	return p.refuseUnread()
}

// refuseRow names the shape of a row that its format does not know, or returns nil.
func (p *parser) refuseRow(row *Row) error {
	if p.lenient {
		return nil
	}
	members := row.raw.Map()
	if err := refuseAgentRow(members); err != nil {
		return err
	}
	switch kind := members["type"].Text(); {
	case kind == "item_reference", len(members) == 1 && members["id"].IsString():
		return heldByProvider(`it is an "item_reference"`)
	case members["lc"] != nil && members["kwargs"] != nil, isLangChainType(kind) && members["role"] == nil:
		return shapeError{"it is a LangChain message", "convert the list with convert_to_openai_messages"}
	case members["toolInvocations"] != nil, hasTypedParts(members["parts"]):
		return foreign("an AI SDK UI message")
	case members["parts"].IsArray() && p.t.syntax.contentMember != "parts":
		return shapeError{`its text is in "parts"`, "Gemini's roles are user and model, and its format is gemini"}
	}
	for _, name := range [...]string{"message", "payload", "data", "event", "item", "info"} {
		inner := members[name]
		wraps := inner.Get("role") != nil || inner.Get("content") != nil || inner.Get("parts") != nil
		if wraps || name == "payload" && inner.IsObject() && members["timestamp"] != nil {
			found := fmt.Sprintf("it is a row of an event log, or a message wrapped in %q", name)
			return shapeError{found, "send the messages themselves"}
		}
	}
	return nil
}

// refuseAgentRow names the agent that saves rows of this shape, or returns nil.
func refuseAgentRow(members map[string]rawjson.Value) error {
	kind := members["type"].Text()
	switch {
	case members["role"] != nil:
	case members["uuid"].IsString() && members["message"].Get("parts").IsArray():
		const advice = `send the "message" of each record, in a list: those are Gemini's contents`
		return shapeError{"it is a record of a Qwen Code session", advice}
	case (kind == "user" || kind == "assistant") && members["content"] != nil:
		const advice = "convert the rows to Chat Completions messages"
		return shapeError{`it has its role in "type", as in Grok CLI's chat history`, advice}
	case members["parts"].IsArray() && (members["kind"].Is(`"request"`) || members["kind"].Is(`"response"`)):
		return foreign("a Pydantic AI message")
	}
	return nil
}

func isLangChainType(kind string) bool {
	return kind == "human" || kind == "ai" || strings.HasSuffix(kind, "Message") || kind == "AIMessageChunk"
}

func hasTypedParts(parts rawjson.Value) bool { return firstOf(parts).Get("type").IsString() }

// refuseStrayText refuses a message that has its text somewhere else than its format keeps it.
func (p *parser) refuseStrayText(row *Row, f *fields) error {
	hasParts := len(f.parts) > len("[]") && f.parts.IsArray()
	hasContent := !f.content.IsNull() && len(f.content) > len(`""`)
	if p.lenient || !hasParts && (hasContent || f.hasToolCalls() || f.functionCall.IsObject()) {
		return nil
	}
	if err := p.refuseRow(row); err != nil {
		return err
	}
	for name, value := range row.raw.Members() {
		// An empty content may stand beside an agent's bookkeeping. With none at all, any prose is suspect.
		suspect := f.content == nil && !slices.Contains(proseMembers, string(name)) && proseBytes(value) > 0
		if suspect || slices.Contains(textMembers, string(name)) && holdsText(value) {
			advice := fmt.Sprintf("put it in %q, where the format keeps it", p.t.syntax.contentMember)
			return shapeError{fmt.Sprintf("its text is in %.32q", name), advice}
		}
	}
	return nil
}

var textMembers = []string{"text", "message", "contents", "blocks", "body", "value", "toolCalls", "toolResults"}

// proseMembers are those in which providers or agents put words, in a message that has no content.
var proseMembers = []string{
	"reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "thinking", "refusal", "audio",
	"api_content", "name", "timestamp", "output_config",
}

func holdsText(value rawjson.Value) bool {
	for _, text := range value.Strings() {
		if !text.IsBlank() {
			return true
		}
	}
	return false
}

// refusePart names the shape of a content part that belongs to another format, or returns nil.
func (p *parser) refusePart(part rawjson.Value, f *fields) error {
	switch kind := f.typ.Inner(); {
	case p.lenient, !part.IsObject():
	case bytes.HasPrefix(kind, []byte("tool-")):
		return foreign(fmt.Sprintf("an AI SDK message, with a part of type %.32q", kind))
	case string(kind) == "toolCall":
		return foreign(`an agent's own record, with a part of type "toolCall"`)
	case f.typ == nil && isConversePart(part):
		return shapeError{`it has a part with no "type", as Bedrock's Converse has`, oneFormat}
	case isOneOf(f.typ, textTypes) && !f.text.IsString() && proseBytes(part) > 0:
		return shapeError{`a text part has no string in "text"`, "put its text there"}
	}
	return nil
}
