package transcript

import (
	"fmt"

	"github.com/compactd/compactd/internal/rawjson"
)

// Format names a provider's transcript format.
type Format string

// Chat is the format of OpenAI Chat Completions.
const Chat Format = "chat"

// dialect is all that differs between formats.
type dialect struct {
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
	readRow func(*Transcript, *Row) error
	// readPart reads a content part that is neither text nor media.
	readPart func(rawjson.Value, *fields) (Block, error)
}

func chooseDialect(format Format, _ map[string]rawjson.Value, _ []rawjson.Value) (Format, *dialect, error) {
	if format != "" && format != Chat {
		return "", nil, fmt.Errorf("unknown format %q; use chat", format)
	}
	return Chat, chat(), nil
}
