package pipeline_test

import (
	"context"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// The protocol's strings, spelt out so that a change to them fails here.
const (
	markerPrefix  = "[SKILL_PRUNED:"
	ruleHeading   = "## Skill Safety Rule"
	handoffStart  = "[CONTEXT SUMMARY]:"
	handoffEnd    = "[END OF CONTEXT SUMMARY]"
	snapshotStart = "[Your active task list was preserved across context compression]"
	reloadHeading = "[Skills pruned during compression — reload before acting on these tasks]"
	snapshotEnd   = "[End of preserved task list]"
)

func marker(name string) string {
	return "[SKILL_PRUNED: content lost in compression; reload with skill_view(name='" + name + "')]"
}

// scene is a test in one format.
type scene struct {
	*testing.T
	format string
	config pipeline.Config
}

func inEachFormat(t *testing.T, test func(s *scene)) {
	t.Parallel()
	for _, format := range Formats() {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			test(&scene{T: t, format: format})
		})
	}
}

func (s *scene) withLLM(answer func(Asked) Answer) *LLM {
	standIn := NewLLM(s, answer)
	s.config.Summarizer = rig.Summarizer(s, standIn, llm.Config{Retries: 1})
	return standIn
}

func (s *scene) body(parts ...any) []byte { return Render(s.format, parts...) }

// outcome is a result with its transcript as a model would read it.
type outcome struct {
	*events.Result
	Reading
}

func (s *scene) compact(threshold int, parts ...any) outcome {
	s.Helper()
	return s.run(events.Request{Transcript: s.body(parts...), Threshold: threshold})
}

// summarize has the results of reads kept, so that a long run of work cannot fold away and needs a summary.
func (s *scene) summarize(threshold int, parts ...any) outcome {
	s.Helper()
	out := s.run(events.Request{Transcript: s.body(parts...), Threshold: threshold,
		Options: events.Options{KeepTools: []string{"read_file"}}})
	Equal(s, "status", out.Status, events.Summarized)
	return out
}

// run compacts, and checks the promises that hold for every output.
func (s *scene) run(request events.Request) outcome {
	s.Helper()
	return compactChecked(s, request, s.config)
}

func compactChecked(t T, request events.Request, config pipeline.Config) outcome {
	t.Helper()
	request.Version = events.Version
	Must(t, request.Validate())
	result, err := pipeline.Compact(context.Background(), &request, config)
	Must(t, err)
	if result.Status == events.Failed {
		t.Fatalf("failed: %s", result.Reason)
	}
	out := outcome{result, Read(result.Transcript)}
	before := Read(request.Transcript).Flaws()
	for flaw, count := range out.Flaws() {
		if count > before[flaw] {
			t.Errorf("the output adds a flaw: %s", flaw)
		}
	}
	Equal(t, "the status says it fits", result.Status != events.OverThreshold, result.TokensAfter <= request.Threshold)
	if result.TokensAfter > result.TokensBefore {
		t.Errorf("it grew from %d to %d tokens", result.TokensBefore, result.TokensAfter)
	}
	return out
}

func (o outcome) state(skill string) string {
	for _, s := range o.Skills {
		if s.Name == skill {
			return s.State
		}
	}
	return "unseen"
}

func (o outcome) phaseNames() string {
	var names []string
	for _, phase := range o.Phases {
		names = append(names, phase.Name)
	}
	return strings.Join(names, " ")
}

func (o outcome) between(start, end string) string {
	_, rest, _ := strings.Cut(o.Text("user"), start)
	block, _, _ := strings.Cut(rest, end)
	return block
}

func (o outcome) handoff() string  { return o.between(handoffStart, handoffEnd) }
func (o outcome) snapshot() string { return o.between(snapshotStart, snapshotEnd) }

// opening is how most scripts start, and later how they make all before it stale.
func opening() []Step {
	return Script(System("You are a careful agent."), User("Start on the report."))
}
func later() []Step {
	return Script(Say("That part is finished."), User("Now fix the totals."), Work("late", 3, 30))
}
