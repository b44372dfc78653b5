package pipeline

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/summary"
	kit "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// requestFor returns what the summarizer is given when all but a script's last rounds are summarized.
func requestFor(t *testing.T, format string, tailRounds int, parts ...any) summary.Request {
	t.Helper()
	parsed, err := transcript.Parse(kit.Render(format, parts...), "")
	kit.Must(t, err)
	parsed.Measure()
	s := analysis.New(parsed, &events.Request{})
	return summaryRequest(s, summaryPlan{cut: draft.Cut{Before: s.Rounds() - tailRounds}})
}

func TestWhatTheSummarizerSeesOfACall(t *testing.T) {
	t.Parallel()
	long := "START " + kit.Prose("a", 600) + " MIDDLE " + kit.Prose("b", 600) + " END"
	early := kit.Prose("a", 100) + " EARLY " + kit.Prose("b", 600)
	const patch = "*** Begin Patch\n*** Update File: a.go\n@@ func f\n SAME\n-x\n+y\n*** End Patch"
	for name, c := range map[string]struct {
		call       kit.Call
		has, lacks string
	}{
		"a replacement": {
			kit.Calling("Edit", "ok", "file_path", "a.go",
				"old_string", long+"\nx\n"+long, "new_string", long+"\ny\n"+long),
			"a.go\n-x\n+y\n", "START",
		},
		"reordered lines": {
			kit.Calling("edit", "ok", "path", "a.go", "oldText", "x\ny", "newText", "y\nx"),
			"-x\n-y\n+y\n+x", "oldText",
		},
		"several edits": {
			kit.Call{Tool: "MultiEdit", Result: "ok", Args: `{"file_path":"a.go","edits":[` +
				`{"old_string":"SAME\na","new_string":"SAME\nb"},{"old_string":"c","new_string":""}]}`},
			"a.go\n-a\n+b\n-c\n", "SAME",
		},
		"a patch": {kit.Calling("apply_patch", "ok", "input", patch), "a.go\n@@ func f\n-x\n+y\n", "SAME"},
		"a patch through the shell": {
			kit.Calling("bash", "ok", "command", "apply_patch <<'EOF'\n"+patch+"\nEOF"), "-x\n+y\n", "SAME",
		},
		"a whole file": {
			kit.Calling("Write", "ok", "file_path", "a.go", "content", long), "a.go\nwritten:\nSTART", "END",
		},
		"an edit of another shape": {
			kit.Calling("edit_file", "ok", "path", "a.go", "how", "tidy"), `"how":"tidy"`, "written",
		},
		"a report":     {kit.Calling("Task", long, "prompt", "Look."), "MIDDLE", "[…]"},
		"a command":    {kit.Calling("bash", early, "command", "make"), "EARLY", early},
		"a file, read": {kit.Calling("read_file", early, "path", "a.go"), "a.go", "EARLY"},
	} {
		for _, format := range kit.Formats() {
			t.Run(name+"/"+format, func(t *testing.T) {
				seen := strings.Join(requestFor(t, format, 0, kit.User("Go."), kit.Do(c.call)).Turns, "\n")
				kit.Has(t, seen, c.has)
				kit.Lacks(t, seen, c.lacks)
			})
		}
	}
}

func TestTheTailIsGlimpsedApartFromTheTurns(t *testing.T) {
	t.Parallel()
	for _, format := range kit.Formats() {
		request := requestFor(t, format, 3, kit.User("Go."), kit.Say("I will test next."), kit.User("Do so."),
			kit.Do(kit.Calling("bash", kit.Prose("out", 5000), "command", "go test")), kit.Say("They pass."))
		kit.Has(t, request.Tail, "[user] Do so.", "[call] bash go test → ", "[assistant] They pass.")
		kit.Lacks(t, request.Tail, "[user] They pass.", "I will test", kit.Prose("out", 300))
		kit.Lacks(t, strings.Join(request.Turns, "\n"), "Do so.", "go test", "They pass.", "[user] I will test")
	}
}
