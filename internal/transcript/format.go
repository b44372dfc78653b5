package transcript

import (
	"fmt"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// Format names a provider's transcript format.
type Format string

// The formats: OpenAI Chat Completions, Anthropic Messages, OpenAI Responses, Gemini's contents and Bedrock's Converse.
const (
	Chat      Format = "chat"
	Anthropic Format = "anthropic"
	Responses Format = "responses"
	Gemini    Format = "gemini"
	Converse  Format = "converse"
)

// formats lists every format. To add one, write a file like anthropic.go and add its line here.
// Requests can then name it. To be recognised without its name, it also needs a rule in detect.
var formats = []*syntax{
	chat(),
	anthropic(),
	responses(),
	gemini(),
	converse(),
}

// syntax is all that differs between formats.
type syntax struct {
	format Format
	Traits
	// systemMembers has the names of the body's member that holds the system prompt, if any does.
	systemMembers []string
	// contentMember names the member that holds a message's parts.
	contentMember string
	// textPrefix is what precedes the text in a text part that a user or a tool sends.
	textPrefix string
	// itemized formats spread one assistant turn over several rows.
	itemized bool
	// needsParts formats take no plain string as a message's content.
	needsParts bool
	// pairsByName formats match a result to its call by the tool's name, and may have no ids.
	pairsByName bool
	// placesSystemRows formats take a system row among the turns only in certain places; see system_rows.go.
	placesSystemRows bool
	// toolTemplate declares a tool. Its verbs take the members for the name and the description, and then the schema.
	toolTemplate string
	// toolsIn names the member of the body that has "tools", if the body itself does not.
	toolsIn string
	// userRow is a user row with no content yet.
	userRow string
	// readRow sets the role of a row and adds its blocks.
	readRow func(*parser, *Row) error
	// readSystem adds the blocks of a system prompt that stands outside the list.
	readSystem func(*parser, *Row, rawjson.Value) error
	// readPart reads a content part that is neither text nor media.
	readPart func(rawjson.Value, *fields) (Block, error)
	// writeResult writes a replaced result into the object that held it.
	writeResult func(encoder, rawjson.Value, outputBlock) rawjson.Value

	// The remaining hooks may be nil.

	// refuse names a request in this format that holds only a part of what the model reads.
	refuse func(*parser) error
	// countFlaws counts the flaws that only this format's providers refuse.
	countFlaws func(flawCounts, *Transcript)
	// markedList returns the member of a row whose last part may carry a cache mark, or "". By default it is "content".
	markedList func(row rawjson.Value) string
}

// Traits are the rules of a format that other packages must follow.
type Traits struct {
	// RefusesUserAfterResult is true if servers with strict chat templates
	// take no user message straight after a result.
	RefusesUserAfterResult bool
	// MaxCacheMarks is how many cache marks a request may have, or 0 for any number.
	MaxCacheMarks int
	// DropsItemIDs is true if agents may leave out a row's id and status after they have sent it once.
	DropsItemIDs bool
}

// Traits returns those of the transcript's format.
func (t *Transcript) Traits() Traits { return t.syntax.Traits }

// Formats lists the formats.
func Formats() (all []Format) {
	for _, s := range formats {
		all = append(all, s.format)
	}
	return all
}

// DeclareTool returns an entry for the "tools" of a request in the format.
func (f Format) DeclareTool(name, description string, schema rawjson.Value) (rawjson.Value, error) {
	s, err := syntaxOf(f)
	if err != nil {
		return nil, err
	}
	named := fmt.Sprintf(`"name":%s,"description":%s`, rawjson.Quote(name), rawjson.Quote(description))
	return fmt.Appendf(nil, s.toolTemplate, named, schema), nil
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
