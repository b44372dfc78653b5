// Package recall searches a session's history for what a compaction removed. It does no I/O, and keeps no index:
// the gateway has the whole history in each request, and the archive has it for callers that keep their own.
package recall

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// History is the text of a session, oldest first. Secrets in it are masked.
type History []Entry

// Entry is one thing that was said, called or returned.
type Entry struct {
	// Call is the number of the call. Words have that of the next call.
	Call int
	// Source says who wrote the text.
	Source string
	Text   string
	// Block is where the text stands in its transcript.
	Block *transcript.Block
	// IsVisible is true if the model still has the text.
	IsVisible bool
}

// HistoryOf takes all but the system prompt, reasoning, compactd's own stubs, and earlier searches.
func HistoryOf(s *analysis.Session) (history History) {
	for _, b := range s.Transcript.Blocks {
		entry := Entry{Call: s.CallNumberAfter(b), Source: sourceOf(s, b), Block: b}
		if entry.Source == "" {
			continue
		}
		if call := s.Of(b).Call; call != nil {
			entry.Call = call.Number
		}
		if entry.Text = textOf(b); strings.TrimSpace(entry.Text) != "" {
			history = append(history, entry)
		}
	}
	return history
}

// sourceOf returns "" for a block that is not searched.
func sourceOf(s *analysis.Session, b *transcript.Block) string {
	switch meaning := s.Of(b); {
	case meaning.Class == analysis.Stub, meaning.Class == analysis.SkillMarker:
	case b.Kind == transcript.Call && !isSearch(b):
		return "your call of " + toolcall.Excerpt(b.Tool, longestName)
	case b.Kind == transcript.Result && meaning.Call == nil:
		return "a tool's result"
	case b.Kind == transcript.Result && !isRecallTool(meaning.Call.Block),
		b.Kind == transcript.Opaque && meaning.Call != nil && meaning.Call.Block == b:
		return "the result of " + meaning.Call.Label()
	case b.IsText(transcript.RoleAssistant):
		return "you said"
	case b.IsText(transcript.RoleUser) && meaning.Class == analysis.UserWords:
		return "the user said"
	case b.IsText(transcript.RoleUser):
		return "text from the agent's software"
	}
	return ""
}

const longestName = 100

func isRecallTool(call *transcript.Block) bool {
	return strings.HasSuffix(call.Tool, agents.RecallTool)
}

// isSearch reports whether a call did little else than search. It holds the very words that are sought.
func isSearch(call *transcript.Block) bool {
	const longestSearch = 400 // characters
	return isRecallTool(call) || call.Chars <= longestSearch && call.Pair != nil && len(QuestionsIn(call.Pair)) > 0
}

func textOf(b *transcript.Block) string {
	// A command that ran beside an echo keeps its output.
	text := WithAnswers(b.Text(), QuestionsIn(b), func(string) string { return "" })
	if hosted, found := b.ProviderCall(); found {
		text = string(hosted.Result)
	}
	text = secrets.Mask(unescaped(text))
	if b.Attachments > 0 {
		text += "\n[This result also had images or other parts, which cannot be recalled.]"
	}
	return text
}

// unescaped writes JSON that has escapes as "name: value" lines. Tools wrap whole files
// in JSON, where neither lines nor letters outside ASCII would be found.
func unescaped(text string) string {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") || !strings.Contains(text, `\`) {
		return text
	}
	if value := []byte(text); rawjson.Check(value) == nil {
		return string(appendLines(nil, "", rawjson.Trim(value), 0))
	}
	return text
}

func appendLines(lines []byte, label string, value rawjson.Value, depth int) []byte {
	const deepest = 8
	switch {
	case value.IsString():
		return append(value.AppendText(append(lines, label...)), '\n')
	case depth == deepest, !value.IsObject() && !value.IsArray():
		return append(append(append(lines, label...), value...), '\n')
	}
	for name, member := range value.Members() {
		lines = appendLines(lines, string(name)+": ", member, depth+1)
	}
	for element := range value.Elements() {
		lines = appendLines(lines, label, element, depth+1)
	}
	return lines
}

// Before returns the entries that precede a block of their transcript.
func (h History) Before(b *transcript.Block) History {
	end, _ := slices.BinarySearchFunc(h, b.Index, func(e Entry, index int) int { return e.Block.Index - index })
	return h[:end]
}

// SearchIn answers a query over one transcript. Its format may be "".
func SearchIn(data []byte, format transcript.Format, query string) (string, error) {
	t, err := transcript.ParseStored(data, format)
	if err != nil {
		return "", err
	}
	t.Measure()
	return HistoryOf(analysis.New(t, &events.Request{})).Answer(query), nil
}
