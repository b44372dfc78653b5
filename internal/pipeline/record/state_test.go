package record_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// listsOfAll returns the lists of a session of which nothing stays.
func listsOfAll(t *testing.T, data []byte) notes.Lists {
	t.Helper()
	parsed, err := transcript.Parse(data, "")
	Must(t, err)
	parsed.Measure()
	s := analysis.New(parsed, &events.Request{})
	for _, b := range parsed.Blocks {
		if !b.Removed() {
			parsed.Remove(b)
		}
	}
	return record.Lists(s, "", "", 2000)
}

func TestWhatIsWorthALine(t *testing.T) {
	t.Parallel()
	booking := func(card string) Step {
		return Tool("get_booking", `{"booking_id":"B7","paid_with":"`+card+`"}`, "booking_id", "B7")
	}
	read := func(path, text string) Step { return Tool("read_file", text, "path", path) }
	finding := strings.Repeat("The lock is taken twice. ", 4)
	for name, c := range map[string]struct {
		steps      []Step
		has, lacks string
	}{
		"the latest lookup of a record": {Script(booking("visa"), booking("amex")),
			"as last seen:\n- get_booking booking_id=B7 → booking_id=B7 paid_with=amex", "visa"},
		"a lookup before an action": {Script(booking("visa"), Tool("cancel_booking", "Cancelled.", "booking_id", "B7")),
			"→ (before a later action on it) booking_id=B7", "Failed"},
		"an action on another record": {Script(booking("visa"), Tool("cancel_booking", "Done.", "booking_id", "B8")),
			"paid_with=visa", "before a later"},
		"a report in a notice": {
			Script(User("<subagent_notification>\n" + `{"status":{"completed":"` + finding + `"}}` +
				"\n</subagent_notification>")),
			"reported:\n- notice → completed: The lock is taken twice.", "subagent"},
		"a thought": {Script(Tool("think", "", "thought", "The fare is refundable. Let me cancel it.")),
			"You noted at the time:\n- The fare is refundable.", "cancel"},
		"a skill": {Script(Tool("Skill", "Launching skill: doc", "skill", "doc")),
			"Not listed: 1", "Launching"},
		"a call that says nothing": {Script(Tool("bash", "", "command", "true")), "Not listed: 1", "true"},
		"a file spelled two ways": {Script(read("/src/app/a.go", "x"), Tool("write_file", "written", "path", "a.go")),
			"Files changed:\n- /src/app/a.go", "Files read"},
		"the keys of JSON":  {Script(read("a", `{"first_name":"someValue"}`)), "someValue", "first_name"},
		"a wrapper's words": {Script(read("a", "tools.exec_command tools.py")), "tools.py", "exec_command"},
		"a numbered run":    {Script(read("a", "case_1 case_2 case_3 case_4 case_5")), "case_4", "case_5"},
		"a name seen long ago": {Script(read("old.go", "seenOnce"), Work("f", 120, 1), read("b", "seenLately")),
			"seenLately", "seenOnce"},
	} {
		t.Run(name, func(t *testing.T) {
			lists := listsOfAll(t, Render("chat", User("Go."), c.steps)).String()
			Has(t, lists, c.has)
			Lacks(t, lists, c.lacks)
		})
	}
}

func TestWordsBesideACallAreNotedOnlyIfTheyStateSomething(t *testing.T) {
	t.Parallel()
	const finding = "The total is rounded before the tax is added, so it is a cent short."
	const leaning = "That is why the invoices of last month do not add up to the ledger."
	for _, c := range []struct{ words, want string }{
		{"Found it! " + finding + " Let me fix that:", finding},
		{"Let me check how the total is rounded, and where the tax is added to it.", ""},
		{"No problem at all, I can look up the details of your booking with your user id.", ""},
		{"Now the same change in the second place where the total is rounded:", ""},
		{finding + " I'll do this:\n1. Move the rounding to the end\n2. Add a test for it and run the suite", finding},
		{finding + " Now I need to mend the real invoice. Let me open it:",
			finding + " Now I need to mend the real invoice."},
		{"If the suite is green after this run, I'd call the rounding settled and move on.", ""},
		{"The cause is " + strings.Repeat("very ", 90) + "old. " + leaning, ""},
		{"The cause is " + strings.Repeat("very ", 90) + "old. " + finding, finding},
		{"The cause is here:\n```\nround(total)\n```\n" + leaning, ""},
		{finding + " " + leaning, finding + " " + leaning},
	} {
		data := fmt.Sprintf(`[{"role":"user","content":"Go."},{"role":"assistant","content":%q,"tool_calls":[
			{"id":"c","type":"function","function":{"name":"ls","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"c","content":""}]`, c.words)
		noted := ""
		for _, entry := range listsOfAll(t, []byte(data)).Entries {
			if entry.Section == notes.Notes {
				noted = entry.Subject
			}
		}
		Equal(t, c.words, noted, c.want)
	}
}

func TestOldPathsLoseTheirCommonFolderAndAreReadBackWhole(t *testing.T) {
	t.Parallel()
	const folder = "/home/ann/projects/shop/"
	var steps []Step
	for i := range 40 {
		steps = append(steps, Tool("write_file", "written", "path", fmt.Sprint(folder, i, ".go")))
	}
	handoff := notes.Handoff{Lists: listsOfAll(t, Render("chat", User("Go."), steps))}
	text := notes.Frame(handoff.Sections())
	Has(t, text, "Below, …/ stands for "+folder+"\n", "- …/0.go\n", "- "+folder+"39.go\n")
	back, _, _ := notes.FindHandoff(text)
	Equal(t, "the oldest", back.Lists.Entries[0].Subject, folder+"0.go")
}

func TestANewLookupReplacesTheFactOfAnEarlierHandoff(t *testing.T) {
	t.Parallel()
	earlier := notes.Handoff{Lists: notes.Lists{Entries: []notes.Entry{
		{Section: notes.Facts, Subject: "get_balance", Outcome: "amount=5"},
		{Section: notes.Facts, Subject: "get_plan", Outcome: "plan=gold"},
	}}}
	data := Render("chat", User(notes.Frame(earlier.Sections())), Tool("get_balance", `{"amount":9}`))
	lists := listsOfAll(t, data).String()
	Has(t, lists, "get_balance → amount=9", "get_plan → plan=gold")
	Lacks(t, lists, "amount=5")
}
