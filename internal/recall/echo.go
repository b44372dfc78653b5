package recall

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// An agent asks through any tool that echoes. Its result then has a line with the tool's name and the query.

// Echo returns that line.
func Echo(query string) string { return notes.RecallAsks + strings.Join(strings.Fields(query), " ") }

// Question is one such line.
type Question struct {
	Query string
	// from and to are its place in the result's text.
	from, to int
	// inJSON is true if it stands in a JSON string there.
	inJSON bool
}

// The first group of each is the line, and the second its query.
var (
	// An agent may label a command's output.
	plainLine = regexp.MustCompile(`(?m)^(?:\w+: )?(` + notes.RecallAsks + `([^\r\n]+))`)
	jsonLine  = regexp.MustCompile(`(?:^"|[:\[,]\s?"|\\n)(?:\w+: )?(` + notes.RecallAsks + `((?:[^"\\\n]|\\[^nr])+))`)
)

// mostQuestions bounds what one result can bring back.
const mostQuestions = 4

// QuestionsIn returns the lines of a result whose queries its own call holds, in order.
// So a web page or a file that has such a line asks nothing.
func QuestionsIn(result *transcript.Block) (questions []Question) {
	call := result.Pair
	// Replacing a result's text would lose its images.
	if result.Kind != transcript.Result || call == nil || result.Attachments > 0 {
		return nil
	}
	if !strings.Contains(call.Tool, agents.RecallTool) && !bytes.Contains(call.Escaped(), []byte(agents.RecallTool)) {
		return nil
	}
	// An editor shows back the text that it was given.
	if toolcall.Describe(call.Tool, rawjson.Trim(call.AppendText(nil))).Effect == toolcall.Write {
		return nil
	}
	asked := withoutQuoting(unescaped(call.Text()))
	text := result.Text()
	for _, pattern := range []*regexp.Regexp{plainLine, jsonLine} {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			q := Question{Query: text[match[4]:match[5]], from: match[2], to: match[3], inJSON: pattern == jsonLine}
			if q.inJSON {
				q.Query = rawjson.Value(`"` + q.Query + `"`).Text()
			}
			if words := withoutQuoting(q.Query); words != "" && holdsWords(asked, words) {
				questions = append(questions, q)
			}
		}
		if len(questions) > 0 {
			break
		}
	}
	return questions[:min(len(questions), mostQuestions)]
}

// holdsWords reports whether a text has the words whole, and not only as a part of longer ones.
func holdsWords(text, words string) bool {
	for before, after, found := strings.Cut(text, words); found; before, after, found = strings.Cut(after, words) {
		last, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(after)
		if isSeparator(last) && isSeparator(next) {
			return true
		}
	}
	return false
}

var quoting = strings.NewReplacer(`\`, "", `"`, "", `'`, "")

// withoutQuoting leaves out what a shell or a script may have changed on the way to the result.
func withoutQuoting(text string) string {
	return strings.Join(strings.Fields(quoting.Replace(text)), " ")
}

// WithAnswers returns a result's text with each question replaced by its answer.
func WithAnswers(text string, questions []Question, answer func(query string) string) string {
	for _, q := range slices.Backward(questions) {
		answered := answer(q.Query)
		if q.inJSON {
			answered = string(rawjson.Quote(answered).Inner())
		}
		text = text[:q.from] + answered + text[q.to:]
	}
	return text
}
