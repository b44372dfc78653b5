package transcript

import (
	"fmt"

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

// syntax is all that differs between formats.
type syntax struct {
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

func syntaxOf(format Format) (*syntax, error) {
	switch format {
	case Chat:
		return chat(), nil
	case Anthropic:
		return anthropic(), nil
	case Responses:
		return responses(), nil
	}
	return nil, fmt.Errorf("the format is %.32q; use chat, anthropic or responses", format)
}
