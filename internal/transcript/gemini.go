package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unique"

	"github.com/compactd/compactd/internal/rawjson"
)

// Gemini takes every name in camelCase or in snake_case.
func gemini() *syntax {
	return &syntax{
		format:        Gemini,
		systemMembers: []string{"systemInstruction", "system_instruction"},
		contentMember: "parts",
		textPrefix:    `{"text":`,
		userRow:       `{"role":"user","parts":[]}`,
		needsParts:    true,
		pairsByName:   true,
		toolTemplate:  `{"functionDeclarations":[{%s,"parameters":%s}]}`,
		refuse:        refuseGemini,
		countFlaws:    countGeminiFlaws,
		readSystem:    readGeminiSystem,
		readRow:       readGeminiRow,
		writeResult:   writeGeminiResult,
	}
}

func refuseGemini(p *parser) error {
	t := p.t
	first := t.Rows[0]
	isCached := !t.Setting("cachedContent").IsBlank() || !t.Setting("cached_content").IsBlank()
	switch {
	case either(t.Setting("config"), "systemInstruction", "system_instruction") != nil:
		return shapeError{`the body has its system prompt in "config", as the arguments of Gemini's SDK do`,
			`move "systemInstruction" and "tools" to the top of the body`}
	case isCached && (first.Role != RoleUser || first.Answers()):
		return heldByProvider(`the body has "cachedContent" and starts in the middle of a turn`)
	case first.raw.Get("role") == nil && len(first.raw.Map()) > 1:
		// Another field may name the speaker. Gemini takes a row without a role
		// for the user's, so the whole exchange would be read as the user's words.
		return p.explain(first, errors.New(`it has no "role", and other fields beside "parts"; `+sendTheRequest))
	}
	return nil
}

func countGeminiFlaws(f flawCounts, t *Transcript) {
	for i, row := range t.Rows[1:] {
		previous := t.Rows[i]
		f.count("a call turn after a model turn", previous.Role == RoleAssistant && row.countOf(Call) > 0)
		f.count("a turn with more or fewer responses than calls", previous.countOf(Call) != row.countOf(Result))
	}
}

func readGeminiSystem(p *parser, row *Row, prompt rawjson.Value) error {
	if parts := prompt.Get("parts"); parts != nil {
		prompt = parts
	}
	return p.readGeminiParts(row, prompt)
}

func readGeminiRow(p *parser, row *Row) error {
	f := readFields(row.raw)
	switch role := string(bytes.ToLower(f.role.Inner())); role {
	case "user", "":
		row.Role = RoleUser
	case "model":
		row.Role = RoleAssistant
	case "function", "tool":
		row.Role = RoleTool
	default:
		return fmt.Errorf("its role is %.24s; expected user or model", f.role)
	}
	if !f.content.IsNull() {
		return errors.New(`it has "content" in place of "parts"; ` + oneFormat)
	}
	if f.parts.IsNull() {
		return p.refuseStrayText(row, &f)
	}
	return p.readGeminiParts(row, f.parts)
}

// readGeminiParts reads a list of parts. One part may also stand alone.
func (p *parser) readGeminiParts(row *Row, parts rawjson.Value) error {
	switch {
	case parts.IsString():
		p.add(row, Block{Kind: Text, source: parts})
	case parts.IsObject():
		p.add(row, readGeminiPart(parts))
	case !parts.IsArray():
		return errors.New(`its "parts" must be a list`)
	}
	for part := range parts.Elements() {
		p.add(row, readGeminiPart(part))
	}
	return nil
}

// codeExecution names the tool whose calls and results are executableCode and codeExecutionResult parts.
const codeExecution = "code_execution"

// providerTool stands for the tools of toolCall and toolResponse parts, which pair by id. No function has this name.
const providerTool = "provider's tool"

// pairName is the tool's name, by which Gemini pairs a call with its result.
func (b *Block) pairName() string {
	switch {
	case b.runsCode:
		return codeExecution
	case b.byProvider:
		return providerTool
	case b.member != memberName{}:
		return b.geminiResult().Get("name").Text()
	}
	return b.Tool
}

func (b *Block) geminiResult() rawjson.Value { return b.raw.Get(b.member.Value()) }

func readGeminiPart(part rawjson.Value) Block {
	if part.IsString() {
		return Block{Kind: Text, raw: part, source: part}
	}
	block := Block{Kind: Opaque, raw: part}
	var known, isThought bool
	for name, value := range part.Members() {
		if value.IsNull() {
			continue // SDKs write every field of a part, and null in those that it does not use
		}
		switch string(name) {
		case "thought":
			isThought = value.Is("true")
		case "thoughtSignature", "thought_signature":
			block.sealed = sealedTokens(value)
			block.hasSignature = true
		default:
			known = readGeminiMember(&block, string(name), value) || known
		}
	}
	if isThought && (block.Kind == Text || !known) {
		block.Kind = Reasoning
		return block
	}
	block.Pinned = !known
	return block
}

// readGeminiMember reads the member that says what a part is, and reports false for any other.
func readGeminiMember(b *Block, name string, value rawjson.Value) bool {
	switch name {
	case "text":
		if b.Kind == Opaque { // beside a call, it is an empty default
			b.Kind = Text
			b.source = value
		}
	case "functionCall", "function_call":
		call := value.Map()
		b.Kind = Call
		b.Tool = call["name"].Text()
		b.id = call["id"].Inner()
		b.source = call["args"]
	case "functionResponse", "function_response":
		b.member = unique.Make(name)
		readGeminiResponse(b, value.Map())
	case "inlineData", "inline_data", "fileData", "file_data":
		b.Kind = Media
	case "executableCode", "executable_code":
		b.runsCode = true
		b.id = []byte{}
	case "codeExecutionResult", "code_execution_result":
		b.runsCode = true
		b.answers = true
	case "toolCall", "tool_call": // a tool that the provider runs
		b.byProvider = true
		b.id = append([]byte{}, value.Get("id").Inner()...)
	case "toolResponse", "tool_response":
		b.byProvider = true
		b.id = value.Get("id").Inner()
		b.answers = true
	default:
		return false
	}
	return true
}

// readGeminiResponse reads a response that only wraps a text as that text, and any other as JSON.
func readGeminiResponse(b *Block, result map[string]rawjson.Value) {
	b.Kind = Result
	b.id = result["id"].Inner()
	b.source = result["response"]
	b.Running = result["willContinue"].Is("true") || result["will_continue"].Is("true")
	b.hasAttached = result["parts"] != nil

	response := b.source.Map()
	failure := response["error"]
	b.Failed = !failure.IsBlank() && !failure.Is("false")
	for _, name := range [...]string{"output", "error", "result", "content"} {
		if len(response) == 1 && response[name].IsString() {
			b.source = response[name]
		}
	}
}

// writeGeminiResult wraps the text, since a response must be an object.
func writeGeminiResult(_ encoder, part rawjson.Value, b outputBlock) rawjson.Value {
	wrapper := "output"
	if b.Failed {
		wrapper = "error"
	}
	result := part.Get(b.member.Value()).With("response", objectOf(wrapper, b.text())).Without("parts")
	return part.With(b.member.Value(), result)
}

func geminiProviderCall(code rawjson.Value, result *Block) ProviderCall {
	call := ProviderCall{Tool: codeExecution, Args: either(code, "executableCode", "executable_code")}
	if result == nil {
		return call
	}
	ran := either(result.raw, "codeExecutionResult", "code_execution_result")
	call.Answered = true
	call.Result = readable(ran.Get("output"))
	call.Failed = ran.Get("outcome").Is(`"OUTCOME_FAILED"`) || ran.Get("outcome").Is(`"OUTCOME_DEADLINE_EXCEEDED"`)
	return call
}

func geminiToolCall(part rawjson.Value, result *Block) ProviderCall {
	asked := either(part, "toolCall", "tool_call")
	call := ProviderCall{Tool: strings.ToLower(either(asked, "toolType", "tool_type").Text()), Args: asked.Get("args")}
	if result != nil {
		call.Answered = true
		call.Result = readable(either(result.raw, "toolResponse", "tool_response").Get("response"))
	}
	return call
}

// either returns the member that has one of two names.
func either(object rawjson.Value, camelCase, snakeCase string) rawjson.Value {
	if value := object.Get(camelCase); !value.IsNull() {
		return value
	}
	return object.Get(snakeCase)
}
