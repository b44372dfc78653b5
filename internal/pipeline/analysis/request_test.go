package analysis_test

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
)

const (
	modelCommand = "<command-name>/model</command-name>"
	skillCommand = "<command-message>doc</command-message>\n<command-name>/doc</command-name>"
	midTurn      = "The user sent a new message while you were working: use euros."
	codexSkill   = "<skill>\n<name>doc</name>\n<path>/skills/doc/SKILL.md</path>\nWrite plainly.\n</skill>"
)

func TestTheClassOfUserText(t *testing.T) {
	t.Parallel()
	const echo, textStub = "<bash-stdout>ok</bash-stdout>", "[pruned: output → ok | 900 chars]"
	for rule, c := range map[string]struct {
		text string
		want analysis.Class
	}{
		"words after a rule make it the user's":       {reminder("Use tabs.") + "\nFix it.", analysis.UserWords},
		"words after a notice make it the user's":     {echo + "\nWhy is that?", analysis.UserWords},
		"a person may quote a notice":                 {"Why did I get " + echo, analysis.UserWords},
		"a tag that never closes is not recognised":   {"<bash-stdout>ok", analysis.UserWords},
		"a message sent mid-turn is the user's":       {midTurn, analysis.UserWords},
		"a slash command is the user's":               {modelCommand, analysis.UserWords},
		"a notice beside a rule may be pruned":        {reminder("Use tabs.") + echo, analysis.Output},
		"a passing reminder may be pruned":            {reminder("Your todo list has changed."), analysis.Output},
		"an old attachment may be pruned":             {"<ide_selection>x := 1</ide_selection>", analysis.Output},
		"a skill's text may be pruned, despite words": {codexSkill + "\nUse it.", analysis.Output},
		"a skill that cannot be loaded again stays":   {"<skill>Write plainly.</skill>", analysis.Instructions},
		"a stub is not pruned twice":                  {textStub, analysis.Stub},
	} {
		s := analyse(t, User("Go."), Say("Yes."), User(c.text), Say("Done."), User("Next."))
		Equal(t, rule, s.Of(s.Transcript.Blocks[2]).Class, c.want)
	}
}

func TestTheClassOfAResult(t *testing.T) {
	t.Parallel()
	const stub = "[pruned: #1 read_file a → returned | 9 chars]"
	const rejection = "Rejected. To tell you how to proceed, the user said: keep the old name."
	for rule, c := range map[string]struct {
		call Call
		want analysis.Class
	}{
		"a question that failed has no answer": {
			Call{Tool: "clarify", Args: "{}", Result: "Timed out.", Failed: true}, analysis.Output,
		},
		"a rejection may pass on the user's words": {
			Call{Tool: "Edit", Args: "{}", Result: rejection, Failed: true}, analysis.UserAnswer,
		},
		"a stub may have a rule after it": {
			Calling("read_file", stub+"\n\n"+reminder(Prose("rule", 900)), "path", "a"), analysis.Stub,
		},
		"a long page that opens like a stub is none": {Calling("fetch", stub+"\n"+Prose("a", 900)), analysis.Output},
		"a page that mentions a stub is none":        {Calling("fetch", "It printed "+stub), analysis.Output},
		"a result without a call may be pruned":      {Call{Result: "text", Orphan: true}, analysis.Output},
	} {
		s := inFormat(t, "anthropic", User("Go."), Do(c.call).Saying("Now."))
		Equal(t, rule, s.Of(lastBlock(s)).Class, c.want)
	}
}

func TestTheLatestRequestIsTheLastThatAPersonWrote(t *testing.T) {
	t.Parallel()
	const feedback = "[read_file for 'a'] Result:\n<feedback>Read b too.</feedback>"
	for rule, c := range map[string]struct {
		then []Step
		want string
	}{
		"a later message":                      {Script(User("Second.")), "Second."},
		"not a notice":                         {Script(User("<bash-stdout>ok</bash-stdout>")), "First."},
		"not a rule":                           {Script(User(reminder("Use tabs."))), "First."},
		"not a message sent mid-turn":          {Script(User(midTurn)), "First."},
		"not an answer to a question":          {Script(Tool("clarify", "Use blue.")), "First."},
		"not a result sent as text":            {Script(User("[read_file for 'a'] Result:\ntext")), "First."},
		"feedback inside such a result":        {Script(User(feedback)), feedback},
		"not a command that sets something":    {Script(User(modelCommand)), "First."},
		"words after such a command":           {Script(User(modelCommand), User("Second.")), "Second."},
		"a command that brings a skill":        {Script(User(skillCommand), User("The rules.")), skillCommand},
		"not the snapshot of the agent's list": {Script(User(snapshotOf("Old", 0))), "First."},
	} {
		for _, format := range Formats() {
			s := inFormat(t, format, User("First."), Say("Done."), c.then)
			Equal(t, format+", "+rule, s.Transcript.Blocks[s.RequestBlock].Text(), c.want)
			Equal(t, format+", "+rule+", its row", s.Request, s.Transcript.Blocks[s.RequestBlock].Row)
		}
	}
}

func TestATranscriptMayHaveNoRequest(t *testing.T) {
	t.Parallel()
	for rule, s := range map[string]*analysis.Session{
		"only work":      analyse(t, System("Help."), Work("a", 2, 5)),
		"only a handoff": analyse(t, quoting(notes.Quote{Text: "Fix it."}), Work("a", 2, 5)),
		"the provider's own compaction hides it": ofMessages(t,
			message("user", textPart("Go.")), message("assistant", anchorPart)),
	} {
		Equal(t, rule, s.Request, nil)
		Equal(t, rule+", its block", s.RequestBlock, -1)
	}
}

func TestWhatBelongsToTheLatestRequest(t *testing.T) {
	t.Parallel()
	selection := User("<ide_selection>PART</ide_selection>")
	for rule, c := range map[string]struct {
		steps []Step
		want  bool
	}{
		"its words":                          {Script(User("PART")), true},
		"an attachment in the row before":    {Script(selection, User("Explain.")), true},
		"an attachment in the row after":     {Script(User("Explain."), selection), true},
		"one beyond a system row":            {Script(selection, System("Be brief."), User("Explain.")), true},
		"not an earlier request's":           {Script(selection, User("Explain."), Say("Ok."), User("Next.")), false},
		"not one that came after the answer": {Script(User("Explain."), Say("Ok."), selection), false},
		"not a notice beside it":             {Script(User("<bash-stdout>PART</bash-stdout>"), User("Why?")), false},
		"not a block that has a skill too":   {Script(User(selection.Text+codexSkill), User("Explain.")), false},
		"not the message before it":          {Script(User("PART"), User("Explain.")), false},
	} {
		s := analyse(t, User("Go."), Say("Yes."), c.steps)
		Equal(t, rule, s.Of(blockWith(t, s, "PART")).InRequest, c.want)
	}
}

func TestAnImageIsTheUsersUnlessAToolReturnedIt(t *testing.T) {
	t.Parallel()
	call, reply := message("assistant", callPart), message("assistant", textPart("Yes."))
	captioned := func(times int) (rows []string) {
		for i := range times {
			rows = append(rows, call, message("user", resultPart, textPart(fmt.Sprint("Frame ", i)), imagePart))
		}
		return rows
	}
	for rule, c := range map[string]struct {
		rows      []string
		want      analysis.Class
		isRequest bool
	}{
		"with words": {
			[]string{reply, message("user", textPart("Look."), imagePart)}, analysis.UserWords, true,
		},
		"alone, as a prompt": {[]string{reply, message("user", imagePart)}, analysis.UserWords, true},
		"after a result":     {[]string{call, message("user", resultPart, imagePart)}, analysis.Output, false},
		"in the row after a result": {
			[]string{call, message("user", resultPart), message("user", imagePart)}, analysis.Output, false,
		},
		"under a known caption": {
			[]string{reply, message("user", textPart("Tool result image:"), imagePart)}, analysis.Output, false,
		},
		"under words that came twice":       {captioned(2), analysis.UserWords, true},
		"under words that came three times": {captioned(3), analysis.Output, false},
	} {
		s := ofMessages(t, append([]string{message("user", textPart("Go."))}, c.rows...)...)
		Equal(t, rule, s.Of(lastBlock(s)).Class, c.want)
		Equal(t, rule+", is the request", s.Request == lastBlock(s).Row, c.isRequest)
	}
}

func TestARequestClaimsTheImageBeforeItUnlessACaptionGivesItToATool(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct {
		row  string
		want bool
	}{
		"with no caption": {message("user", imagePart), true},
		"with one":        {message("user", imagePart, textPart("Tool result image:")), false},
	} {
		s := ofMessages(t, message("user", textPart("Go.")), message("assistant", callPart),
			message("user", resultPart), c.row, message("user", textPart("Explain.")))
		Equal(t, rule, s.Of(s.Transcript.Rows[3].Blocks[0]).InRequest, c.want)
	}
}

func TestAResultSentAsTextFollowsTheAssistant(t *testing.T) {
	t.Parallel()
	const header = "[read_file for 'a'] Result:"
	ask, reply := message("user", textPart("Go.")), message("assistant", textPart("Reading."))
	for rule, c := range map[string]struct {
		rows []string
		want bool
	}{
		"a header and its output":      {[]string{ask, reply, message("user", textPart(header+"\ntext"))}, true},
		"the part after a bare header": {[]string{ask, reply, message("user", textPart(header), textPart("x"))}, true},
		"not the part after an output": {
			[]string{ask, reply, message("user", textPart(header+"x"), textPart("y"))}, false,
		},
		"not a session's first message": {[]string{message("user", textPart(header+"\ntext"))}, false},
		"not text after a user row":     {[]string{ask, message("user", textPart(header+"\ntext"))}, false},
	} {
		s := ofMessages(t, c.rows...)
		Equal(t, rule, s.Of(lastBlock(s)).IsTextResult, c.want)
	}
}
