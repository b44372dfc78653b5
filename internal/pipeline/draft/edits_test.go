package draft

import (
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestEachEdit(t *testing.T) {
	t.Parallel()
	body := Render("chat",
		User("Go."),
		Tool("read_file", "START "+Prose("a", 300)+" MIDDLE "+Prose("b", 300)+" END", "path", "a.go").Thinking("WHY"),
		Tool("read_file", "SHORT", "path", "b.go"),
		Skill("doc", 300),
		Say("Done."),
		User("More."),
	)
	for name, c := range map[string]struct {
		edit       func(*analysis.Session, *Draft)
		has, lacks []string
	}{
		"a stub says what ran": {
			func(s *analysis.Session, d *Draft) { d.Stub(resultOf(s, 1), "") },
			[]string{"[pruned: #1 read_file a.go → returned"}, []string{"START"},
		},
		"a stub that saves nothing is not made": {
			func(s *analysis.Session, d *Draft) { d.Stub(resultOf(s, 2), "") },
			[]string{"SHORT"}, []string{"[pruned"},
		},
		"a clip keeps both ends": {
			func(s *analysis.Session, d *Draft) { d.Clip(resultOf(s, 1), 120) },
			[]string{"START", "chars cut from the middle", "END"}, []string{"MIDDLE"},
		},
		"a clip with no room is a stub": {
			func(s *analysis.Session, d *Draft) { d.Clip(resultOf(s, 1), 10) },
			[]string{"[pruned: #1 read_file a.go"}, []string{"START"},
		},
		"a pruned skill brings its marker and the rule": {
			func(s *analysis.Session, d *Draft) { d.PruneSkill(s.Skills[0]) },
			[]string{"reload with skill_view(name='doc')", "## Skill Safety Rule"}, []string{SkillBody("doc")},
		},
		"reasoning leaves alone": {
			func(_ *analysis.Session, d *Draft) { d.RemoveReasoning(1) },
			[]string{"START"}, []string{"WHY"},
		},
		"a folded call is listed": {
			func(_ *analysis.Session, d *Draft) { d.Fold(1) },
			[]string{"#1 read_file a.go → returned [read]\nThe calls below are #2 and on."}, []string{"START", "WHY"},
		},
		"a summary quotes the user and marks the skill": {
			func(_ *analysis.Session, d *Draft) { d.Summarize(Cut{Before: 4}, "SUMMARY", 1000, 0) },
			[]string{"SUMMARY", "\nGo.\n", "skill_view(name='doc')", "More."}, []string{"START", SkillBody("doc")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, d := draftOf(t, body, events.Options{}, 400)
			c.edit(s, d)
			d.Finish(5000)
			text := Read(d.Encode()).Text()
			Has(t, text, c.has...)
			Lacks(t, text, c.lacks...)
		})
	}
}

func TestSignedThinkingAfterAnEdit(t *testing.T) {
	t.Parallel()
	body := Render("anthropic",
		User("Go."),
		Tool("read_file", Prose("a", 40), "path", "a.go").Thinking("BEFORE"),
		Say("Read.").Thinking("AFTER"),
	)
	for policy, want := range map[string]string{events.ThinkingDrop: "BEFORE", events.ThinkingKeep: "BEFORE\nAFTER"} {
		s, d := draftOf(t, body, events.Options{Thinking: policy}, 0)
		d.Stub(resultOf(s, 1), "")
		Equal(t, policy, finished(d).Text("reasoning"), want)
	}
}

func TestScale(t *testing.T) {
	t.Parallel()
	parsed := measured(t, Render("chat", User(Prose("a", 1000))))
	n := parsed.Tokens()
	for name, c := range map[string]struct {
		request events.Request
		want    int
	}{
		"nothing reported":           {events.Request{}, n},
		"a higher report raises it":  {events.Request{ReportedTokens: n + 300}, n + 300},
		"a lower report is not used": {events.Request{ReportedTokens: n / 2}, n},
		"overhead is added":          {events.Request{OverheadTokens: 500}, n + 500},
	} {
		scale := ScaleFor(&c.request, parsed)
		Equal(t, name, scale.Corrected(n), c.want)
		Equal(t, name+", inverted", scale.Allowed(c.want), n)
	}
}
