package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// This file names the inputs that look like a transcript but would be miscounted or damaged as one.

// shapeError refuses such an input, and says what to do instead.
type shapeError struct{ found, advice string }

func (e shapeError) Error() string { return e.found + "; " + e.advice }

const sendTheRequest = "send the request as it goes to the provider: " +
	"Chat Completions, Anthropic Messages, Responses or Gemini"

func foreign(shape string) error { return shapeError{"it is " + shape, sendTheRequest} }

func heldByProvider(sign string) error {
	return shapeError{sign + ", so the provider holds part of the transcript", "send the whole input instead"}
}

// refuseBody refuses a body whose messages are not all that the model reads.
func refuseBody(t *Transcript) error {
	has := func(name string) bool { return !t.Setting(name).IsBlank() }
	switch {
	case t.Format == Responses && has("conversation"):
		return heldByProvider(`the body has "conversation"`)
	case t.Setting("thread").Get("type").Is(`"continue"`):
		return heldByProvider(`the body continues a "thread"`)
	case has("inferenceConfig"), has("modelId"), has("toolConfig") && t.Format != Gemini:
		return shapeError{"the body is a Bedrock Converse request", sendTheRequest}
	case t.Format == Gemini && either(t.Setting("config"), "systemInstruction", "system_instruction") != nil:
		return shapeError{`the body has its system prompt in "config", as the arguments of Gemini's SDK do`,
			`move "systemInstruction" and "tools" to the top of the body`}
	}
	return nil
}

// refuseRows refuses what shows only once all rows are read.
func (p *parser) refuseRows() error {
	t := p.t
	cached := !t.Setting("cachedContent").IsBlank() || !t.Setting("cached_content").IsBlank()
	switch {
	case p.lenient:
		return nil
	case t.Format == Responses && p.knownRows == 0:
		return shapeError{"no row is a message, a call or a result, so this looks like an event log", sendTheRequest}
	case t.Format == Gemini && cached && (t.Rows[0].Role != RoleUser || t.Rows[0].Answers()):
		return heldByProvider(`the body has "cachedContent" and starts in the middle of a turn`)
	case t.Format == Gemini && hasOtherSpeaker(t.Rows[0].raw):
		return p.explain(t.Rows[0], errors.New(`it has no "role", and other fields beside "parts"; `+sendTheRequest))
	}
	return p.refuseUnread()
}

// hasOtherSpeaker reports whether a row with parts may name its speaker in another field than "role".
// Gemini takes a row without a role for the user's, so the whole exchange would be read as the user's words.
func hasOtherSpeaker(row rawjson.Value) bool {
	return row.Get("role") == nil && len(row.Map()) > 1
}

// aFew is how many blocks or fields with unknown text a transcript may have, however long they are.
const aFew = 3

// unreadText adds up the text that stands where compactd cannot read it.
type unreadText struct {
	places, bytes int
	bytesByName   map[string]int
}

// add counts the prose in a value, under the name of its type or its field. Ids and encoded data do not count.
func (u *unreadText) add(name string, value rawjson.Value) {
	size := 0
	for _, text := range value.Strings() {
		if !isEncoded(text) {
			size += len(text)
		}
	}
	if size == 0 {
		return
	}
	if u.bytesByName == nil {
		u.bytesByName = map[string]int{}
	}
	u.places++
	u.bytes += size
	u.bytesByName[name] += size
}

// exceeds reports whether there is more of this text than the limit, and in more than a few places.
func (u *unreadText) exceeds(limit int) bool { return u.places > aFew && u.bytes > limit }

// largest returns the name with the most text.
func (u *unreadText) largest() string {
	names := slices.Sorted(maps.Keys(u.bytesByName))
	return slices.MaxFunc(names, func(a, b string) int { return u.bytesByName[a] - u.bytesByName[b] })
}

// refuseUnread refuses a transcript whose text is mostly in unknown blocks or fields. That is how the file
// of an unknown agent looks: it would come out as irreducible, or be counted as far smaller than it is.
func (p *parser) refuseUnread() error {
	var inBlocks, inFields unreadText
	readBytes := 0
	for _, b := range p.t.Blocks {
		switch name := unknownType(b); {
		case name != "":
			inBlocks.add(name, b.raw)
		case b.Kind == Opaque:
			readBytes += len(b.raw)
		case b.Kind != Reasoning: // left out, so that removing it cannot change the verdict
			readBytes += len(b.source)
		}
	}
	for _, row := range p.t.Rows {
		inFields.addUnknownFields(row)
	}

	// Agents often keep copies of a message in fields of their own, so fields must outweigh the rest by far.
	const fieldsFactor = 9
	var found string
	switch {
	case inBlocks.exceeds(readBytes), inBlocks.bytes > 0 && readBytes == 0:
		found = fmt.Sprintf("items or parts of a type that compactd does not know, such as %.32q", inBlocks.largest())
	case inFields.exceeds(fieldsFactor * readBytes):
		found = fmt.Sprintf("fields that compactd does not read, such as %.32q", inFields.largest())
	}
	if found == "" || p.wasCompacted() {
		return nil
	}
	return shapeError{"most of the text is in " + found + ", so this looks like an agent's own file", sendTheRequest}
}

// providerType matches the types that providers use, or are likely to give to their next tool.
var providerType = regexp.MustCompile(
	`_(call|call_output|tool_use|tool_result)$|^(mcp|tool_search)_|^(additional_tools|agent_message)$`,
)

// unknownType returns the type of a block that no provider is known to take, and "" for any other block.
func unknownType(b *Block) string {
	if b.Kind != Opaque || !b.Pinned || b.newestOnly {
		return ""
	}
	kind := b.raw.Get("type").Text()
	// Many agents log a "tool_call", whereas providers put the name of the tool first.
	if providerType.MatchString(kind) && !strings.HasPrefix(kind, "tool_call") {
		return ""
	}
	if kind == "" {
		for name := range b.raw.Members() {
			return string(name) // Gemini's parts are told apart by the name of their field
		}
	}
	return kind
}

// addUnknownFields counts the fields of a row that are neither read nor known to be bookkeeping.
func (u *unreadText) addUnknownFields(row *Row) {
	// A row that is mostly its blocks has little room for more, which saves a pass over nearly every row.
	inBlocks := 0
	for _, b := range row.Blocks {
		if b.Kind == Opaque || b.Kind == Media || b.Kind == Anchor {
			inBlocks += len(b.raw)
		}
		inBlocks += len(b.source)
	}
	if 2*inBlocks > len(row.raw) {
		return
	}
	for name, value := range row.raw.Members() {
		if !isKnownField(string(name)) {
			u.add(string(name), value)
		}
	}
}

func isKnownField(name string) bool {
	switch name {
	case "content", "parts", "tool_calls", "function_call", "arguments", "summary", "extra":
		return true
	}
	return mayHoldProse(name) || strings.Contains(name, "metadata") || strings.Contains(name, "reasoning")
}

// ownText matches the start of a stub, a skill's marker or a handoff.
var ownText = regexp.MustCompile(`\[(pruned: |SKILL_PRUNED:|CONTEXT SUMMARY\]:)`)

// wasCompacted reports whether the transcript is an output of compactd. Compaction keeps all that is unknown
// and shrinks the rest, so the shares in an output say nothing about where it came from.
func (p *parser) wasCompacted() bool {
	if p.maxBlocks > MaxBlocks { // only outputs are read without that limit
		return true
	}
	return slices.ContainsFunc(p.t.Blocks, func(b *Block) bool { return ownText.Match(b.source) })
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
	case members["parts"].IsArray() && p.t.Format != Gemini:
		return shapeError{`its text is in "parts"`, "Gemini's roles are user and model, and its format is gemini"}
	}
	for _, name := range [...]string{"message", "payload", "data", "event", "item", "info"} {
		inner := members[name]
		wraps := inner.Get("role") != nil || inner.Get("content") != nil || inner.Get("parts") != nil
		if wraps || name == "payload" && inner.IsObject() && members["timestamp"] != nil {
			return shapeError{
				fmt.Sprintf("it is a row of an event log, or a message wrapped in %q", name),
				"send the messages themselves",
			}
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
		return shapeError{
			"it is a record of a Qwen Code session",
			`send the "message" of each record, in a list: those are Gemini's contents`,
		}
	case (kind == "user" || kind == "assistant") && members["content"] != nil:
		return shapeError{
			`it has its role in "type", as in Grok CLI's chat history`,
			"convert the rows to Chat Completions messages",
		}
	case members["parts"].IsArray() && (members["kind"].Is(`"request"`) || members["kind"].Is(`"response"`)):
		return shapeError{"it is a Pydantic AI message", sendTheRequest}
	}
	return nil
}

func isLangChainType(kind string) bool {
	return kind == "human" || kind == "ai" || strings.HasSuffix(kind, "Message") || kind == "AIMessageChunk"
}

func hasTypedParts(parts rawjson.Value) bool {
	for part := range parts.Elements() {
		return part.Get("type").IsString()
	}
	return false
}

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
		suspect := f.content == nil && !mayHoldProse(string(name)) && hasProse(value)
		if suspect || namesText(string(name)) && holdsText(value) {
			return shapeError{
				fmt.Sprintf("its text is in %.32q", name),
				fmt.Sprintf("put it in %q, where the format keeps it", p.t.syntax.contentMember),
			}
		}
	}
	return nil
}

func namesText(member string) bool {
	switch member {
	case "text", "message", "contents", "blocks", "body", "value", "toolCalls", "toolResults":
		return true
	}
	return false
}

// mayHoldProse reports whether providers or agents put words in a member of a message that has no content.
func mayHoldProse(member string) bool {
	switch member {
	case "reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "thinking", "refusal", "audio",
		"api_content", "name", "timestamp", "output_config":
		return true
	}
	return false
}

func holdsText(value rawjson.Value) bool {
	for _, text := range value.Strings() {
		if !text.IsBlank() {
			return true
		}
	}
	return false
}

func hasProse(value rawjson.Value) bool {
	for _, text := range value.Strings() {
		if !isEncoded(text) {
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
	case f.typ == nil && (f.text.IsString() || isBedrockPart(part)):
		return foreign(`a Bedrock Converse message, whose parts have no "type"`)
	case isTextType(kind) && !f.text.IsString() && hasProse(part):
		return shapeError{`a text part has no string in "text"`, "put its text there"}
	}
	return nil
}

func isBedrockPart(part rawjson.Value) bool {
	for name := range part.Members() {
		switch string(name) {
		case "toolUse", "toolResult", "reasoningContent", "cachePoint", "guardContent", "image", "document", "json":
			return true
		}
	}
	return false
}
