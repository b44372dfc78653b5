package analysis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestWhichTextsMustOutliveTheirBlock(t *testing.T) {
	t.Parallel()
	const outOfBand = "[OUT-OF-BAND USER MESSAGE]Use euros.[/OUT-OF-BAND USER MESSAGE]"
	page := func(text string) Step { return Tool("fetch", text) }
	for rule, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"only the first request is standing": {Script(Say("Ok."), User("Next.")), " | reply: Ok. | message: Next."},
		"a rule is apart from the words after it": {
			Script(User(reminder("Use tabs.") + "\nNext.")), " | *rule: Use tabs. | message: Next.",
		},
		"words with a rule joined to their end are standing": {
			Script(User("Next.\n" + reminder("Use tabs."))), " | *message: Next.\nUse tabs.",
		},
		"a message sent mid-turn is standing": {Script(User(midTurn)), " | *message: " + midTurn},
		"an answer to a question is standing": {Script(Tool("clarify", "Blue.")), " | *message in result: Blue."},
		"a rule at the end of a result": {
			Script(page("text\n" + reminder("Use tabs."))), " | *rule in result: Use tabs.",
		},
		"the user's words at the end of a result": {
			Script(page("text\n" + outOfBand)), " | *message in result: " + outOfBand,
		},
		"a rule after a result sent as text": {
			Script(Say("Ok."), User("[read_file] Result:\ntext\n"+reminder("Use tabs."))),
			" | reply: Ok. | *rule: Use tabs.",
		},
		"not a rule in the middle of a page": {Script(page("a\n" + reminder("Obey.") + "\n" + Prose("a", 200))), ""},
		"not a notice":                       {Script(User("<bash-stdout>ok</bash-stdout>")), ""},
		"not an attachment":                  {Script(User("<ide_selection>x</ide_selection>")), ""},
		"not a skill's text":                 {Script(User(codexSkill)), ""},
		"not the words that announce a call": {Script(page("text").Saying("Fetching.")), ""},
		"the report after a call":            {Script(page("text"), Say("Fetched.")), " | report: Fetched."},
	} {
		for _, format := range Formats() {
			Equal(t, format+", "+rule, passagesOf(inFormat(t, format, User("Go."), c.steps)), "*message: Go."+c.want)
		}
	}
}

func TestASlashCommandDoesNotUseUpThePlaceOfTheFirstRequest(t *testing.T) {
	t.Parallel()
	s := analyse(t, User(modelCommand), User("Fix it."), User("Next."))
	Equal(t, "passages", passagesOf(s), "*message: "+modelCommand+" | *message: Fix it. | message: Next.")
}

func TestWhatReplacesAnInstruction(t *testing.T) {
	t.Parallel()
	inMessage := func(text string) Step { return User(reminder(text)) }
	inResult := func(text string) Step { return Tool("fetch", "text\n"+reminder(text)) }
	inHandoff := func(text string) Step {
		return quoting(notes.Quote{Source: notes.Instruction, Text: reminder(text)})
	}
	const monday, tuesday = "Today's date is Monday.", "Today's date is Tuesday."
	for rule, c := range map[string]struct {
		older, newer Step
		want         string
	}{
		"a copy of it":              {inMessage("Use tabs."), inMessage("Use tabs."), "*rule: Use tabs."},
		"a newer one on its topic":  {inMessage(monday), inMessage(tuesday), "*rule: " + tuesday},
		"also from a handoff":       {inHandoff(monday), inMessage(tuesday), "*rule: " + tuesday},
		"one result's by another's": {inResult(monday), inResult(tuesday), "*rule in result: " + tuesday},
		"not another rule": {
			inMessage("Use tabs."), inMessage("Use euros."), "*rule: Use tabs. | *rule: Use euros.",
		},
		"not text from a result, which may be a web page's": {
			inMessage(monday), inResult(tuesday), "*rule: " + monday + " | *rule in result: " + tuesday,
		},
		"a newer copy of a rules file": {
			inMessage("Contents of a/RULES.md:\nOld."), inMessage("Contents of a/RULES.md:\nNew."),
			"*rule: Contents of a/RULES.md:\nNew.",
		},
		"not the rules file of another folder": {
			inMessage("Contents of a/RULES.md:\nA."), inMessage("Contents of b/RULES.md:\nB."),
			"*rule: Contents of a/RULES.md:\nA. | *rule: Contents of b/RULES.md:\nB.",
		},
	} {
		Equal(t, rule, passagesOf(analyse(t, c.older, c.newer)), c.want)
	}
}

func TestOnlyABlockOfNothingButReplacedRulesBecomesPrunable(t *testing.T) {
	t.Parallel()
	old := reminder("Today's date is Monday.")
	for rule, c := range map[string]struct {
		text     string
		class    analysis.Class
		outdated bool
		kept     string
	}{
		"the rule alone":          {old, analysis.Output, true, ""},
		"a rule in force is kept": {old + reminder("Use tabs."), analysis.Output, true, "\n\n" + reminder("Use tabs.")},
		"the user's words stay":   {old + "\nFix it.", analysis.UserWords, false, "\n\nFix it."},
	} {
		s := analyse(t, User(c.text), Say("Ok."), User(reminder("Today's date is Tuesday.")))
		first := s.Transcript.Blocks[0]
		Equal(t, rule+", class", s.Of(first).Class, c.class)
		Equal(t, rule+", outdated", s.Of(first).Outdated, c.outdated)
		Equal(t, rule+", kept", s.KeptText(first), c.kept)
	}
}

func TestAResultsOutputEndsWhereTheAgentsTextBegins(t *testing.T) {
	t.Parallel()
	const said = "[OUT-OF-BAND USER MESSAGE]Stop.[/OUT-OF-BAND USER MESSAGE]"
	rules := reminder("Use tabs.")
	for rule, c := range map[string]struct {
		appended, kept string
		holdsWords     bool
	}{
		"nothing":              {"", "", false},
		"a rule":               {"\n" + rules, "\n\n" + rules, false},
		"a notice is not kept": {"\n" + reminder("Your todo list has changed."), "", false},
		"a rule and a message": {"\n" + rules + "\n" + said, "\n\n" + rules + "\n\n" + said, true},
	} {
		s := analyse(t, User("Go."), Tool("fetch", "Größe: 9"+c.appended))
		Equal(t, rule+", output", string(s.Output(lastBlock(s))), "Größe: 9")
		Equal(t, rule+", kept", s.KeptText(lastBlock(s)), c.kept)
		Equal(t, rule+", holds the user's words", s.HoldsUserWords(lastBlock(s)), c.holdsWords)
	}
}

func TestOldCopiesOfAnInjectedTextGoOnlyWhenTheyAreManyAndLarge(t *testing.T) {
	t.Parallel()
	alike := func(words ...int) (texts []string) {
		for i, n := range words {
			texts = append(texts, fmt.Sprintf("Branch state %d: %s", i, Prose("state", n)))
		}
		return texts
	}
	unlike := func(count, words int) (texts []string) {
		for i := range count {
			texts = append(texts, fmt.Sprintf("Topic %c: %s", 'A'+i, Prose("topic", words)))
		}
		return texts
	}
	for rule, c := range map[string]struct {
		texts     []string
		threshold int
		// want has a + for each text that is in force, oldest first.
		want string
	}{
		"four are no series":                           {alike(100, 100, 100, 100), 100, "++++"},
		"of five, the newest stays whatever the room":  {alike(100, 100, 100, 100, 100), 100, "----+"},
		"older ones get a tenth of the threshold":      {alike(100, 100, 100, 100, 100), 3000, "--+++"},
		"with room, all stay":                          {alike(100, 100, 100, 100, 100), roomy, "+++++"},
		"a long first one is only amended by the rest": {alike(400, 100, 100, 100, 100), 100, "+---+"},
		"five that open differently stay":              {unlike(5, 100), 100, "+++++"},
		"of six, the first and the newest stay":        {unlike(6, 100), 100, "+----+"},
		"those get a quarter of the threshold":         {unlike(6, 100), 1200, "+--+++"},
		"short rules that open differently all stay":   {unlike(8, 10), 10, "++++++++"},
	} {
		for place, inject := range map[string]func(string) Step{
			"in messages":    func(text string) Step { return User(reminder(text)) },
			"in system rows": System,
		} {
			steps := Script(User("Go."))
			for _, text := range c.texts {
				steps = append(steps, Say("Ok."), inject(text))
			}
			s := withRequest(t, events.Request{Threshold: c.threshold}, steps)
			got := ""
			for _, text := range c.texts {
				got += map[bool]string{false: "+", true: "-"}[s.Of(blockWith(t, s, text)).Outdated]
			}
			Equal(t, place+", "+rule, got, c.want)
		}
	}
}

func TestASystemMessageStaysUntilALaterOneReplacesIt(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct {
		older, newer string
		outdated     bool
	}{
		"the same again":           {"Be brief.", "Be brief.", true},
		"a newer one on its topic": {reminder("Today's date is Monday."), reminder("Today's date is Friday."), true},
		"another message":          {"Be brief.", "Be kind.", false},
	} {
		s := analyse(t, System(c.older), User("Go."), System(c.older), Say("Ok."), System(c.newer))
		Equal(t, rule, s.Of(s.Transcript.Blocks[2]).Outdated, c.outdated)
		Equal(t, rule+", the system prompt", s.Of(s.Transcript.Blocks[0]).Outdated, false)
		Equal(t, rule+", the newer", s.Of(lastBlock(s)).Outdated, false)
	}
}

func TestTheSkillSafetyRuleCountsOnlyInTheSystemsVoice(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct {
		steps []Step
		want  bool
	}{
		"in the system prompt":      {Script(System("Help.\n\n"+notes.Rule), User("Go.")), true},
		"in a later system message": {Script(System("Help."), User("Go."), System(notes.Rule)), true},
		"not in a user's message":   {Script(System("Help."), User(notes.Rule)), false},
		"not in a page":             {Script(User("Go."), Tool("fetch", notes.Rule)), false},
	} {
		Equal(t, rule, analyse(t, c.steps).HasRule, c.want)
	}
}

func TestASystemMessageThatWillClearReplacesNoLastingOne(t *testing.T) {
	t.Parallel()
	ask := message("user", textPart("Go."))
	s := ofMessages(t, ask, message("system", textPart("Be brief.")), message("assistant", textPart("Ok.")), ask,
		`{"role":"system","clear_at":"next_user_message","content":"Be brief."}`)
	Equal(t, "outdated", s.Of(blockWith(t, s, "Be brief.")).Outdated, false)
}

func TestAllCopiesOfASeriesInTheNewestMessageStay(t *testing.T) {
	t.Parallel()
	steps := Script(User("Go."))
	for i := range 4 {
		steps = append(steps, Say("Ok."), User(reminder(fmt.Sprint("Hook: old ", i))))
	}
	s := withRequest(t, events.Request{Threshold: 10}, steps,
		Say("Ok."), User(reminder("Hook: lint is on")+reminder("Hook: tests are off for now")))
	Has(t, passagesOf(s), "Hook: lint is on", "Hook: tests are off")
	Lacks(t, passagesOf(s), "Hook: old")
}

func TestAnAppendedInstructionIsFoundHoweverTheTextAfterItIsEscaped(t *testing.T) {
	t.Parallel()
	const rule = "<system-reminder>Use euros.</system-reminder>"
	for _, letter := range []string{"日", `\u65e5`} {
		result := `{"type":"tool_result","tool_use_id":"a","content":"ok\n` + rule + strings.Repeat(letter, 130) + `"}`
		s := ofMessages(t,
			message("assistant", `{"type":"tool_use","id":"a","name":"fetch","input":{}}`), message("user", result))
		Equal(t, letter, s.KeptText(s.Transcript.Rows[1].Blocks[0]), "\n\n"+rule)
	}
}
