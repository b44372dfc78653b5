package draft

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestWhatAFoldLeavesInItsPlace(t *testing.T) {
	t.Parallel()
	const command = "<command-message>doc</command-message>\n<command-name>/doc</command-name>"
	picture := User("See this.")
	picture.Image = "QUJD"
	for rule, c := range map[string]struct {
		steps []Step
		// want lists the kinds of the blocks that stay.
		want string
	}{
		"nothing of a call":                  {Script(Tool("fetch", "text").Saying("Now.").Thinking("Hm.")), ""},
		"the user's image, but not the text": {Script(picture), "media"},
		"a system message":                   {Script(System("Be brief.")), "text"},
		"a skill with the command for it":    {Script(User(command), User(Prose("rules", 50))), "text text"},
		"a skill with the call for it":       {Script(Skill("doc", 50)), "call result"},
	} {
		s, d := limited(t, Limits{}, User("Go."), Say("Ok."), c.steps, Say("Done."), lastRequest())
		foldAllButLast(s, d)
		var kinds []string
		for _, b := range s.Transcript.Blocks {
			if d.Now.Stays(b) && b.Row != s.Request {
				kinds = append(kinds, b.Kind.String())
			}
		}
		Equal(t, rule, strings.Join(kinds, " "), c.want)
	}
}

func TestAnUnchangedNoticeIsCorrectedOnceItsTextHasGone(t *testing.T) {
	t.Parallel()
	const notice, corrected = "File unchanged since last read.", "referred to an earlier copy, which has been removed"
	for rule, c := range map[string]struct {
		edit func(*analysis.Session, *Draft)
		want string
	}{
		"another round leaves": {func(_ *analysis.Session, d *Draft) { d.Fold(0) }, notice},
		"the text is stubbed":  {func(s *analysis.Session, d *Draft) { d.Stub(resultOf(s, 1), "") }, corrected},
		"the text is clipped":  {func(s *analysis.Session, d *Draft) { d.Clip(resultOf(s, 1), 120) }, corrected},
		"the text is folded":   {func(_ *analysis.Session, d *Draft) { d.Fold(1) }, corrected},
	} {
		t.Run(rule, func(t *testing.T) {
			s, d := limited(t, Limits{}, User("Go."), Tool("Read", Prose("a", 400), "file_path", "/shop/a.go"),
				Tool("Read", notice, "file_path", "a.go"), lastRequest())
			c.edit(s, d)
			results := finished(d).Of("result")
			Has(t, results[len(results)-1].Text, c.want)
		})
	}
}

// skillInMessage is a skill as Codex sends it. It shares its block with whatever else the message holds.
func skillInMessage() Step {
	return User("<skill>\n<path>/skills/doc/SKILL.md</path>\nOPENING " + Prose("doc", 400) + "\n</skill>")
}

func TestAFoldTakesASkillInAMessageOnlyIfItIsStale(t *testing.T) {
	t.Parallel()
	for request, stays := range map[string]bool{"Use doc.": true, "Next.": false} {
		s, d := limited(t, Limits{}, User("Go."), skillInMessage(), Say("Done."), User(request), Work("a", 3, 5))
		d.Fold(1)
		Equal(t, request, d.Now.Stays(s.Round(1)[0]), stays)
	}
}

func TestASkillInAMessageIsNeverClippedSinceHalfWouldPassForTheWhole(t *testing.T) {
	t.Parallel()
	s, d := limited(t, Limits{}, User("Go."), skillInMessage(), Say("Done."), lastRequest())
	d.Clip(s.Round(1)[0], 200)
	text := finished(d).Text()
	Has(t, text, "[pruned: skill text → removed")
	Lacks(t, text, "OPENING")
}

func TestWordsSentSinceTheRequestStayInARoundThatStays(t *testing.T) {
	t.Parallel()
	s, d := limited(t, Limits{}, User("Go."), Work("a", 1, 5),
		User("The user sent a new message while you were working: use euros."), Work("b", 1, 5))
	d.FoldUserText(2)
	Equal(t, "stays", d.Now.Stays(s.Round(2)[0]), true)
}
