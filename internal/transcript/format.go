package transcript

import (
	"fmt"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// Format names a provider's transcript format.
type Format string

// The formats: OpenAI Chat Completions, Anthropic Messages, OpenAI Responses and Gemini's contents.
const (
	Chat      Format = "chat"
	Anthropic Format = "anthropic"
	Responses Format = "responses"
	Gemini    Format = "gemini"
)

// formats lists every format. To add one, write a file like anthropic.go and add its line here.
// Requests can then name it. To be recognised without its name, it also needs a rule in detect.
var formats = []*syntax{
	chat(),
	anthropic(),
	responses(),
	gemini(),
}

// syntax is all that differs between formats.
type syntax struct {
	format Format
	// systemMembers has the names of the body's member that holds the system prompt, if any does.
	systemMembers []string
	// contentMember names the member that holds a message's parts.
	contentMember string
	// textPrefix is what precedes the text in a text part that a user or a tool sends.
	textPrefix string
	// itemized formats spread one assistant turn over several rows.
	itemized bool
	// userRow is a user row with no content yet.
	userRow string
	// readRow sets the role of a row and adds its blocks.
	readRow func(*parser, *Row) error
	// readPart reads a content part that is neither text nor media.
	readPart func(rawjson.Value, *fields) (Block, error)
	// writeResult writes a replaced result into the object that held it.
	writeResult func(encoder, rawjson.Value, *Block) rawjson.Value
}

func syntaxOf(format Format) (*syntax, error) {
	var names []string
	for _, s := range formats {
		if s.format == format {
			return s, nil
		}
		names = append(names, string(s.format))
	}
	last := len(names) - 1
	return nil, fmt.Errorf("the format is %.32q; use %s or %s", format, strings.Join(names[:last], ", "), names[last])
}
