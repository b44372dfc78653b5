package analysis_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
)

// launching announces the skill "doc", and has the text follow the result.
func launching(text string) Step {
	call := Calling("Skill", "Launching skill: doc", "skill", "doc")
	call.Then = text
	return Do(call)
}

func prunedDoc() Step {
	marker := notes.Marker("skill_view(name='doc')")
	return Tool("skill_view", "[skill_view] name=doc (900 chars)\n"+marker, "name", "doc")
}

// turns ends the work so far, and makes each request in turn. Six messages of work follow the last.
func turns(requests ...string) (steps []Step) {
	for _, request := range requests {
		steps = append(steps, Say("Done."), User(request))
	}
	return append(steps, Work("later", 3, 5)...)
}

func TestASkillIsProtectedForExactlyFiveMessages(t *testing.T) {
	t.Parallel()
	four := Script(Say("Done."), User("Next."), Say("Done."), User("Next."))
	for _, format := range Formats() {
		fifthLast := inFormat(t, format, User("Go."), Skill("doc", 200), four)
		Equal(t, format+", in the fifth last", fifthLast.Skills[0].Protection, "loaded in the last 5 messages")
		sixthLast := inFormat(t, format, User("Go."), Skill("doc", 200), four, Say("Done."))
		Equal(t, format+", in the sixth last", sixthLast.Skills[0].Protection, "")
	}
}

func TestASkillIsProtectedByEachSignThatItIsStillNeeded(t *testing.T) {
	t.Parallel()
	const reused, named = "loaded more than once", "named by the user"
	doc := Skill("doc", 200)
	marked := User(handoffOf(notes.Handoff{Reloads: []string{"skill_view(name='doc')"}}))
	repeat := Tool("skill_view", `{"success":true,"content_returned":false}`, "name", "doc")
	failure := Tool("skill_view", `{"success":false}`, "name", "doc")
	for rule, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"reloaded after its marker":             {Script(prunedDoc(), doc, turns("Next.")), reused},
		"reloaded after a handoff's marker":     {Script(marked, doc, turns("Next.")), reused},
		"asked for again, with no new body":     {Script(doc, repeat, turns("Next.")), reused},
		"a load that failed does not count":     {Script(failure, doc, turns("Next.")), ""},
		"a marker alone has nothing to protect": {Script(prunedDoc()), ""},
		"named three requests ago":              {Script(doc, turns("Use doc.", "Two.", "Three.")), named},
		"named four requests ago":               {Script(doc, turns("Use doc.", "Two.", "Three.", "Four.")), ""},
		"named in an answer to a question":      {Script(doc, turns("Next."), Tool("clarify", "Use doc.")), named},
		"an answer is not one of the three": {
			Script(doc, turns("Use doc.", "Two.", "Three."), Tool("clarify", "Blue.")), named,
		},
		"named only by the assistant": {Script(doc, turns("Next."), Say("I used doc.")), ""},
		"named only by a rule":        {Script(doc, turns(reminder("Skills: doc")+"Next.")), ""},
		"named only in a handoff":     {Script(quoting(notes.Quote{Text: "Use doc."}), doc, turns("Next.")), ""},
		"sent in the request's own text": {
			Script(User(codexSkill+"\nWrite it."), Work("a", 3, 5)), "loaded since the latest request",
		},
		"a notice is no new request": {
			Script(doc, turns("<bash-stdout>ok</bash-stdout>")), "loaded since the latest request",
		},
	} {
		Equal(t, rule, analyse(t, User("Go."), c.steps).Skills[0].Protection, c.want)
	}
}

func TestAMessageOfSeveralPartsIsOneOfTheThreeRecentRequests(t *testing.T) {
	t.Parallel()
	s := inFormat(t, "anthropic", User("Go."), Skill("doc", 200), turns("Use doc.", "Two."),
		Say("Done."), User("Three,"), User("in two parts."))
	Equal(t, "protection", s.Skills[0].Protection, "named by the user")
}

func TestKeepingASkillToolsResultsProtectsItsSkills(t *testing.T) {
	t.Parallel()
	request := events.Request{Options: events.Options{KeepTools: []string{"skill_view"}}}
	s := withRequest(t, request, User("Go."), Skill("doc", 200), turns("Next."))
	Equal(t, "protection", s.Skills[0].Protection, "its tool's results are kept")
}

func TestTheUserMustNameASkillWholeAndATaskMayNameItLoosely(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		skill, text    string
		byUser, byTask bool
	}{
		{"doc", "Follow DOC, please.", true, true},
		{"doc", "Run /doc now", true, true},
		{"doc", "请用doc写", true, true},
		{"doc", "The docs need doc", true, true},
		{"doc", "Read the docs", false, false},
		{"doc", "Use my_doc or doc2", false, false},
		{"Doc-Builder", "Use doc-builder", true, true},
		{"doc-builder", "Use the doc builder", false, true},
		{"doc-builder", "A builder of each doc", false, false},
		{"tools/doc", "Use doc", false, true},
		{"tools:doc", "Use tools:docs, not tools", false, false},
	} {
		skill := Script(User("Go."), Skill(c.skill, 200))
		byUser := analyse(t, skill, turns(c.text)).Skills[0].Protection
		Equal(t, c.text+", from the user", byUser == "named by the user", c.byUser)
		byTask := analyse(t, skill, Todos(c.text, "in_progress"), turns("Next.")).Skills[0].Protection
		Equal(t, c.text+", in a task", byTask == "named by the task in progress", c.byTask)
	}
}

func TestEachLoadIsFollowedFromItsCallToItsText(t *testing.T) {
	t.Parallel()
	shell := func(command, output string) Step { return Tool("bash", output, "command", command) }
	const both = "cat /s/doc/SKILL.md /s/pdf/SKILL.md"
	restored := User(reminder("The following skills were invoked in this session:\n### Skill: doc\nThe rules."))
	for rule, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"a tool's result": {Script(Skill("doc", 9)), "doc: body"},
		"each load is a body": {
			Script(Skill("doc", 9), Skill("pdf", 9), Skill("doc", 9)), "doc: body body, pdf: body",
		},
		"a marker":                    {Script(prunedDoc()), "doc: marker"},
		"the text after a launch":     {Script(launching("The rules.")), "doc: body"},
		"a rule may come between":     {Script(launching(reminder("Use tabs.")), User("The rules.")), "doc: body"},
		"not after an interruption":   {Script(launching("[Request interrupted by user]"), User("Stop.")), ""},
		"not after the model spoke":   {Script(launching(""), Say("Hm."), User("Stop.")), ""},
		"not after another call":      {Script(launching(""), Work("a", 1, 5), User("Stop.")), ""},
		"the text after a command":    {Script(User(skillCommand), User("The rules.")), "doc: body"},
		"not after a built-in one":    {Script(User(modelCommand), User("Fix it.")), ""},
		"a read of its file":          {Script(shell("cat /s/doc/SKILL.md", "The rules.")), "doc: body"},
		"a read of two":               {Script(shell(both, "The rules.")), "doc: shared, pdf: shared"},
		"such a read, cut short":      {Script(shell(both, "The"+notes.Cut(900, "")+"rules.")), "doc:, pdf:"},
		"text that the agent added":   {Script(User(codexSkill)), "doc: shared"},
		"text that it restored":       {Script(restored), "doc: shared"},
		"another compactor's remains": {Script(Tool("skill_view", "[Old tool output cleared]", "name", "doc")), "doc:"},
		"a load that was refused":     {Script(Tool("skill_view", "Error: no such skill", "name", "doc")), ""},
		"a read of two, now a stub":   {Script(shell(both, "[pruned: #1 bash → ok | 900 chars]")), "doc:, pdf:"},
		"an empty result":             {Script(Tool("skill_view", "", "name", "doc")), ""},
		"a skill's file is apart": {
			Script(Skill("doc", 9), Tool("skill_view", "More.", "name", "doc", "file_path", "a.md")),
			"doc: body, doc: body",
		},
	} {
		var found []string
		for _, skill := range analyse(t, User("Go."), Say("Yes."), c.steps).Skills {
			found = append(found, skill.Name+":"+strings.Repeat(" body", len(skill.Bodies))+
				strings.Repeat(" marker", len(skill.Markers))+strings.Repeat(" shared", len(skill.Shared)))
		}
		Equal(t, rule, strings.Join(found, ", "), c.want)
	}
}

func TestARequestMayNameItsOwnSkillTool(t *testing.T) {
	t.Parallel()
	steps := Script(User("Go."), Tool("playbook", "The rules.", "area", "billing", "title", "refunds"))
	Equal(t, "skills, when it does not", len(analyse(t, steps).Skills), 0)
	for argument, want := range map[string]string{
		"":      "playbook(area='billing')",
		"title": "playbook(title='refunds')",
	} {
		options := events.Options{SkillTool: "playbook", SkillArgument: argument}
		s := withRequest(t, events.Request{Options: options}, steps)
		Equal(t, "reload", s.Skills[0].Reload, want)
		Equal(t, "a load may be repeated", s.Calls[0].OnlyReads(), true)
	}
}

func TestOneProtectedSkillProtectsTheBlockThatItShares(t *testing.T) {
	t.Parallel()
	both := Tool("bash", "BOTH", "command", "cat /s/doc/SKILL.md /s/pdf/SKILL.md")
	for request, want := range map[string]bool{"Next.": false, "Now use pdf.": true} {
		s := analyse(t, User("Go."), both, turns(request))
		Equal(t, request, s.Of(blockWith(t, s, "BOTH")).HoldsProtectedSkill, want)
	}
}

func TestASkillIsAvailableWhileAnyCopyIsIntact(t *testing.T) {
	t.Parallel()
	s := analyse(t, User("Go."), Skill("doc", 200), Skill("doc", 200))
	skill, edits := s.Skills[0], s.Transcript.Edit()
	for _, step := range []struct {
		what              string
		edit              func()
		available, marked bool
	}{
		{"at first", func() {}, true, false},
		{"one copy is removed", func() { edits.Remove(skill.Bodies[0]) }, true, false},
		{"the other is replaced", func() { edits.Replace(skill.Bodies[1], "a marker") }, false, true},
		{"and then removed", func() { edits.Remove(skill.Bodies[1]) }, false, false},
	} {
		step.edit()
		Equal(t, step.what+", available", skill.Available(&edits.View), step.available)
		Equal(t, step.what+", marked in place", skill.MarkedInPlace(&edits.View), step.marked)
	}
}

func TestAPrunedSkillIsNeededIfTheCurrentWorkUsesIt(t *testing.T) {
	t.Parallel()
	doc := Skill("doc", 200)
	output := analyse(t, User("Go."), prunedDoc())
	for rule, c := range map[string]struct {
		steps  []Step
		needed bool
	}{
		"it was loaded for this request": {Script(doc), true},
		"this request names it":          {Script(doc, turns("Use doc.")), true},
		"any open todo names it":         {Script(doc, Todos("Use doc", "pending"), turns("Next.")), true},
		"only a finished todo does":      {Script(doc, Todos("Use doc", "completed"), turns("Next.")), false},
		"only an earlier request does":   {Script(doc, turns("Use doc.", "Next.")), false},
	} {
		input := analyse(t, User("Go."), c.steps)
		pruned := events.Skill{
			Name:   "doc",
			State:  events.SkillPruned,
			Reload: "skill_view(name='doc')",
			Needed: c.needed,
		}
		Equal(t, rule, analysis.SkillStates(input, output)[0], pruned)
		available := events.Skill{Name: "doc", State: events.SkillAvailable}
		Equal(t, rule+", if it stayed", analysis.SkillStates(input, input)[0], available)
	}
}
