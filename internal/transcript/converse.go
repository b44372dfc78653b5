package transcript

import (
	"errors"

	"github.com/compactd/compactd/internal/rawjson"
)

// In Bedrock's Converse a part has one member, whose name says what it is.

func converse() *syntax {
	return &syntax{
		format:           Converse,
		systemMembers:    []string{"system"},
		contentMember:    "content",
		textPrefix:       `{"text":`,
		userRow:          `{"role":"user","content":[]}`,
		Traits:           Traits{MaxCacheMarks: 4},
		needsParts:       true,
		placesSystemRows: true,
		toolTemplate:     `{"toolSpec":{%s,"inputSchema":{"json":%s}}}`,
		toolsIn:          "toolConfig",
		readSystem:       readConverseParts,
		readRow:          readConverseRow,
		writeResult:      writeConverseResult,
	}
}

// cachePoint names the part that asks for all before it to be cached. It is read as a mark on the part before it.
const cachePoint = "cachePoint"

func isConverseBody(body map[string]rawjson.Part) bool {
	return !body["inferenceConfig"].IsNull() || !body["modelId"].IsNull() || body["toolConfig"].Get("tools") != nil
}

func isConversePart(part rawjson.Value) bool {
	if part.Get("type") != nil {
		return false
	}
	for name := range part.Members() {
		switch string(name) {
		case "text", "toolUse", "toolResult", "reasoningContent", cachePoint, "guardContent", "image", "document":
			return true
		}
	}
	return false
}

func readConverseRow(p *parser, row *Row) (err error) {
	f := readFields(row.raw)
	if row.Role, err = readMessageRole(&f); err != nil {
		return err
	}
	return readConverseParts(p, row, f.content)
}

func readConverseParts(p *parser, row *Row, parts rawjson.Value) error {
	if !parts.IsArray() {
		return errors.New(`its "content" must be a list of parts`)
	}
	for part := range parts.Elements() {
		switch {
		case part.Get("type") != nil, !part.IsObject():
			return errors.New(`it has a part with a "type", or a bare text; ` + oneFormat)
		case part.Get(cachePoint) != nil && len(row.Blocks) > 0:
			row.Blocks[len(row.Blocks)-1].hasCachePoint = true
		default:
			p.add(row, readConversePart(part))
		}
	}
	return nil
}

func readConversePart(part rawjson.Value) Block {
	b := Block{Kind: Opaque, raw: part}
	for name, value := range part.Members() {
		switch string(name) {
		case "text":
			b.Kind = Text
			b.source = value
		case "image", "document", "video", "audio":
			b.Kind = Media
		case "toolUse":
			b.Kind = Call
			b.id = value.Get("toolUseId").Inner()
			b.Tool = value.Get("name").Text()
			b.source = value.Get("input")
		case "toolResult":
			b.Kind = Result
			b.id = value.Get("toolUseId").Inner()
			b.source = value.Get("content")
			b.Failed = value.Get("status").Is(`"error"`)
		case "reasoningContent":
			b.Kind = Reasoning
			b.source = value.Get("reasoningText").Get("text")
			b.Signed = b.source == nil || !value.Get("reasoningText").Get("signature").IsBlank()
			b.sealed = sealedTokens(value.Get("redactedContent"))
		case "citationsContent", "searchResult", cachePoint:
		default:
			b.Pinned = true // such as guardContent, which says what a guardrail checks
		}
	}
	return b
}

func writeConverseResult(e encoder, part rawjson.Value, b outputBlock) rawjson.Value {
	return part.With("toolResult", part.Get("toolResult").With("content", e.resultContent(b)))
}

// cachePointAfter returns the cache point that followed a block in the input.
func cachePointAfter(b *Block) rawjson.Value {
	parts := b.Row.raw
	if parts.IsObject() {
		parts = parts.Get("content")
	}
	follows := false
	for part := range parts.Elements() {
		if follows {
			return part
		}
		follows = &part[0] == &b.raw[0]
	}
	return nil
}
