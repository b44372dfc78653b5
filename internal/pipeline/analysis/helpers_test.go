package analysis_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// roomy is a threshold that no test's transcript comes near.
const roomy = 100_000

func measured(t *testing.T, body []byte) *transcript.Transcript {
	t.Helper()
	parsed, err := transcript.Parse(body, "")
	Must(t, err)
	parsed.Measure()
	return parsed
}

// inFormat analyses a script in one format.
func inFormat(t *testing.T, format string, parts ...any) *analysis.Session {
	t.Helper()
	return analysis.New(measured(t, Render(format, parts...)), &events.Request{Threshold: roomy})
}

// withRequest analyses a script under a request's threshold, options and todos.
func withRequest(t *testing.T, request events.Request, parts ...any) *analysis.Session {
	t.Helper()
	return analysis.New(measured(t, Render("chat", parts...)), &request)
}

// ofMessages analyses Anthropic messages that are written out as JSON.
func ofMessages(t *testing.T, rows ...string) *analysis.Session {
	t.Helper()
	body := `{"system":"Help.","messages":[` + strings.Join(rows, ",") + `]}`
	return analysis.New(measured(t, []byte(body)), &events.Request{Threshold: roomy})
}

func message(role string, parts ...string) string {
	return `{"role":"` + role + `","content":[` + strings.Join(parts, ",") + `]}`
}

func textPart(text string) string { return JSON(Object("type", "text", "text", text)) }

const (
	imagePart  = `{"type":"image","source":{"type":"url","url":"chart.png"}}`
	callPart   = `{"type":"tool_use","id":"a","name":"browse","input":{}}`
	resultPart = `{"type":"tool_result","tool_use_id":"a","content":"Opened."}`
	// anchorPart is the provider's own compaction, which hides all that precedes it.
	anchorPart = `{"type":"compaction","content":"So far, so good."}`
)

func reminder(text string) string { return "<system-reminder>" + text + "</system-reminder>" }

func handoffOf(h notes.Handoff) string { return notes.Frame(h.Sections()) }

// quoting is an earlier handoff that holds only quotes.
func quoting(quotes ...notes.Quote) Step {
	return User(handoffOf(notes.Handoff{Quotes: notes.Quotes{Items: quotes}}))
}

// blockWith returns the first block whose text holds the part.
func blockWith(t *testing.T, s *analysis.Session, part string) *transcript.Block {
	t.Helper()
	for _, b := range s.Transcript.Blocks {
		if strings.Contains(b.Text(), part) {
			return b
		}
	}
	t.Fatalf("no block holds %q", part)
	return nil
}

// passagesOf lists the passages as "source: text", with no tags around a reminder. A standing one has a star.
func passagesOf(s *analysis.Session) string {
	sources := map[notes.Source]string{
		notes.Message: "message", notes.MessageInResult: "message in result",
		notes.Instruction: "rule", notes.InstructionInResult: "rule in result",
		notes.Reply: "reply", notes.Report: "report", notes.ApprovedPlan: "plan",
	}
	bare := strings.NewReplacer("<system-reminder>", "", "</system-reminder>", "")
	var all []string
	for _, passage := range s.Passages {
		line := sources[passage.Source] + ": " + bare.Replace(passage.Text)
		if passage.Standing {
			line = "*" + line
		}
		all = append(all, line)
	}
	return strings.Join(all, " | ")
}
