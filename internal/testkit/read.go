package testkit

import (
	"encoding/json"
	"slices"
	"strings"
)

// Piece is one run of text that a model reads.
type Piece struct {
	Row int
	// Kind is system, user, assistant, reasoning, call, result or image.
	Kind, Text, CallID string
}

// Reading is a transcript as encoding/json reads it, apart from the product's parser.
type Reading struct {
	Pieces []Piece
	Roles  []string
	// Empties counts empty messages, text blocks and tool_calls lists.
	Empties int
	// itemized transcripts may have several assistant messages in a row.
	itemized bool
}

type node struct {
	Type, Role, Text, Thinking, ID string
	Content, Output, Summary       json.RawMessage
	Input                          json.RawMessage
	Arguments                      string
	Function                       *node
	CallID                         string  `json:"call_id"`
	ToolCallID                     string  `json:"tool_call_id"`
	ToolUseID                      string  `json:"tool_use_id"`
	ReasoningContent               string  `json:"reasoning_content"`
	ToolCalls                      *[]node `json:"tool_calls"`
	Parts                          []geminiPart
	converseNode
}

type geminiPart struct {
	Text                           *string
	Thought                        bool
	InlineData                     json.RawMessage
	FunctionCall, FunctionResponse *struct {
		ID       string
		Args     json.RawMessage
		Response struct{ Output, Error string }
	}
}

// Read reads a body or a bare array in any format, and panics if it is neither.
func Read(data []byte) (r Reading) {
	var body struct {
		System, Instructions      json.RawMessage
		SystemInstruction         node
		Messages, Input, Contents []node
	}
	if json.Unmarshal(data, &body.Messages) != nil {
		if err := json.Unmarshal(data, &body); err != nil {
			panic(err)
		}
	}
	r.itemized = body.Input != nil
	r.add(-1, "system", textOf(body.System)+textOf(body.Instructions), "")
	r.readGeminiParts(-1, "system", body.SystemInstruction.Parts)
	for i, row := range slices.Concat(body.Messages, body.Input, body.Contents) {
		if row.Role == "model" {
			row.Role = "assistant"
		}
		r.Roles = append(r.Roles, row.Role)
		r.readRow(i, row)
	}
	return r
}

func (r *Reading) add(row int, kind, text, id string) {
	if text != "" || id != "" {
		r.Pieces = append(r.Pieces, Piece{row, kind, text, id})
	}
}

func (r *Reading) readRow(i int, row node) {
	before := len(r.Pieces)
	switch {
	case row.Type == "function_call":
		r.add(i, "call", row.Arguments, row.CallID)
	case row.Type == "function_call_output", row.Role == "tool":
		r.add(i, "result", textOf(row.Output)+textOf(row.Content), row.CallID+row.ToolCallID)
	case row.Type == "reasoning":
		r.add(i, "reasoning", textOf(row.Summary), "")
	case row.Role != "":
		r.add(i, "reasoning", row.ReasoningContent, "")
		r.readGeminiParts(i, row.Role, row.Parts)
		for _, part := range partsOf(row.Content) {
			r.readPart(i, row.Role, part)
		}
		if row.ToolCalls != nil {
			for _, call := range *row.ToolCalls {
				r.add(i, "call", call.Function.Arguments, call.ID)
			}
		}
		if len(r.Pieces) == before || row.ToolCalls != nil && len(*row.ToolCalls) == 0 {
			r.Empties++
		}
	}
}

func (r *Reading) readPart(i int, role string, part node) {
	switch {
	case r.readConversePart(i, part.converseNode):
	case part.Type == "tool_use":
		r.add(i, "call", string(part.Input), part.ID)
	case part.Type == "tool_result":
		r.add(i, "result", textOf(part.Content), part.ToolUseID)
	case part.Type == "thinking":
		r.add(i, "reasoning", part.Thinking, "")
	case strings.Contains(part.Type, "image"):
		r.add(i, "image", "image", "")
	case strings.HasSuffix(part.Type, "text") && part.Text == "":
		r.Empties++
	default:
		r.add(i, role, part.Text, "")
	}
}

func (r *Reading) readGeminiParts(i int, role string, parts []geminiPart) {
	for _, part := range parts {
		switch call, result := part.FunctionCall, part.FunctionResponse; {
		case call != nil:
			r.add(i, "call", string(call.Args), call.ID)
		case result != nil:
			r.add(i, "result", result.Response.Output+result.Response.Error, result.ID)
		case part.InlineData != nil:
			r.add(i, "image", "image", "")
		case part.Text == nil:
		case *part.Text == "":
			r.Empties++
		case part.Thought:
			r.add(i, "reasoning", *part.Text, "")
		default:
			r.add(i, role, *part.Text, "")
		}
	}
}

func partsOf(content json.RawMessage) (parts []node) {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return []node{{Text: text}}
	}
	_ = json.Unmarshal(content, &parts) // absent content has no parts
	return parts
}

func textOf(content json.RawMessage) string {
	var texts []string
	for _, part := range partsOf(content) {
		texts = append(texts, part.Text)
	}
	return strings.TrimSuffix(strings.Join(texts, "\n"), "\n")
}

// Of returns the pieces of the kinds, or all of them.
func (r Reading) Of(kinds ...string) []Piece {
	return slices.DeleteFunc(
		slices.Clone(r.Pieces),
		func(p Piece) bool { return len(kinds) > 0 && !slices.Contains(kinds, p.Kind) },
	)
}

// Text joins the text of [Reading.Of].
func (r Reading) Text(kinds ...string) string {
	var texts []string
	for _, piece := range r.Of(kinds...) {
		texts = append(texts, piece.Text)
	}
	return strings.Join(texts, "\n")
}

// Flaws counts, by kind, what providers refuse.
func (r Reading) Flaws() map[string]int {
	flaws := map[string]int{"empty": r.Empties}
	var waiting []string
	answering := false
	for i, p := range r.Pieces {
		if p.Kind == "result" {
			if at := slices.Index(waiting, p.CallID); at >= 0 {
				waiting = slices.Delete(waiting, at, at+1)
			} else {
				flaws["result without a call"]++
			}
			if i > 0 && r.Pieces[i-1].Row == p.Row && r.Pieces[i-1].Kind != "result" {
				flaws["result after text"]++
			}
			answering = true
			continue
		}
		if answering || p.Kind == "user" {
			flaws["call without a result"] += len(waiting)
			waiting = nil
			answering = false
		}
		if p.Kind == "call" {
			waiting = append(waiting, p.CallID)
		}
	}
	flaws["call without a result"] += len(waiting)
	if turns := r.Of("user", "assistant", "reasoning", "call", "result"); len(turns) > 0 && turns[0].Kind != "user" {
		flaws["opening turn"]++
	}
	for i := 1; i < len(r.Roles); i++ {
		if role := r.Roles[i]; role == r.Roles[i-1] && (role == "user" || role == "assistant" && !r.itemized) {
			flaws["two "+role+" rows"]++
		}
	}
	return flaws
}
