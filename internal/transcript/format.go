package transcript

import (
	"fmt"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// Format names a provider's transcript format.
type Format string

// The formats: OpenAI Chat Completions, Anthropic Messages and OpenAI Responses.
const (
	Chat      Format = "chat"
	Anthropic Format = "anthropic"
	Responses Format = "responses"
)

// formats lists every format. To add one, write a file like anthropic.go and add its line here.
// Requests can then name it. To be recognised without its name, it also needs a rule in detect.
var formats = []*syntax{
	chat(),
	anthropic(),
	responses(),
}

// syntax is all that differs between formats.
type syntax struct {
	format Format
	// systemMember names the body's member that holds the system prompt, if any does.
	systemMember string
	// resultMember names the member that holds a result's text.
	resultMember string
	// textType is the type of a text part that a user or a tool sends.
	textType string
	// itemized formats spread one assistant turn over several rows.
	itemized bool
	// userRow is a user row with no content yet.
	userRow string
	// readRow sets the role of a row and adds its blocks.
	readRow func(*parser, *Row) error
	// readPart reads a content part that is neither text nor media.
	readPart func(rawjson.Value, *fields) (Block, error)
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
