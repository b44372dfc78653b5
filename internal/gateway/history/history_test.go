package history_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func read(t *testing.T, format string, body []byte) *history.Request {
	t.Helper()
	origin := history.Origin{Memory: history.NewMemory(), Format: transcript.Format(format), Credential: []byte("key")}
	r, err := history.Read(body, origin)
	Must(t, err)
	return r
}

func prefixOf(t *testing.T, r *history.Request, output []byte, covers int) history.Prefix {
	t.Helper()
	p, err := r.PrefixOf(output, covers)
	Must(t, err)
	return p
}

func TestAConversationIsNamedByItsFirstAnswer(t *testing.T) {
	of := func(steps ...Step) *history.Request { return read(t, "chat", Render("chat", steps)) }
	opening := of(System("Monday"), User("Go."))
	second := of(System("Friday"), User("Go."), Say("Yes."), User("More."))
	Equal(t, "the opening", second.Opening(), opening.Conversation())
	Equal(t, "a fork", of(User("Go."), Say("Yes."), User("Less.")).Conversation(), second.Conversation())
	Equal(t, "another answer", of(User("Go."), Say("No.")).Conversation() == second.Conversation(), false)
	for turns, hasKey := range map[int]bool{0: false, 1: true, 3: true, 4: false} {
		Equal(
			t,
			fmt.Sprint("a key for ", turns),
			second.Matches(turns, second.Key(min(max(turns, 1), 3), false)),
			hasKey,
		)
	}
}

func TestJoinPutsAPrefixBetweenTheCurrentSystemPromptAndTheNewerTurns(t *testing.T) {
	for _, format := range Formats() {
		withNewerTurns := func(older ...Step) []byte {
			return Continue(format, Render(format, System("Friday"), older), "n", Say("four"), User("five"))
		}
		body := withNewerTurns(User("one"), Say("two"), User("three"))
		r := read(t, format, body)
		Equal(t, "with no prefix", string(r.Join(history.Prefix{}).Body), string(body))

		joined := r.Join(prefixOf(t, r, Render(format, System("It is Monday"), User("summary")), 3))
		want := withNewerTurns(User("summary"))
		Equal(t, format, string(joined.Body), string(want))
		Equal(t, "tokens", joined.Tokens, read(t, format, want).Tokens())
	}
}

func TestTheLastMarkOnTheReplacedTurnsGoesOnThePrefixsEnd(t *testing.T) {
	const hour, minutes = `,"cache_control":{"ttl":"1h"}`, `,"cache_control":{"ttl":"5m"}`
	text := func(mark string) string { return `[{"type":"text","text":"x"` + mark + `}]` }
	result := func(mark string) string {
		return `[{"type":"tool_result","tool_use_id":"c","content":` + text(mark) + `}]`
	}
	const thinking = `[{"type":"thinking","thinking":"x","signature":"c2ln"}]`
	body := func(contents ...string) []byte {
		const opening = `{"role":"user","content":`
		return []byte(`{"messages":[` + opening + strings.Join(contents, "},"+opening) + "}]}")
	}
	// Each field is the content of one message. The output stands for the first two.
	for name, c := range map[string]struct{ first, second, output, want string }{
		"no mark":                   {text(""), text(""), `"x"`, `"x"`},
		"one mark":                  {text(hour), text(""), text(""), text(hour)},
		"the last of two":           {text(hour), text(minutes), text(""), text(minutes)},
		"a mark inside a result":    {text(""), result(hour), text(""), text(hour)},
		"a string becomes a block":  {text(hour), text(""), `"x"`, text(hour)},
		"an old mark is not stored": {text(""), text(""), result(hour), result("")},
		"thinking cannot be marked": {text(hour), text(""), thinking, thinking},
	} {
		r := read(t, "anthropic", body(c.first, c.second, text(minutes)))
		Equal(t, name, string(r.Join(prefixOf(t, r, body(c.output), 2)).Body), string(body(c.want, text(minutes))))
	}
}

func TestAMarkStepsBackToARowThatCanTakeIt(t *testing.T) {
	const control, breakpoint = `"cache_control":{"type":"ephemeral"}`, `"prompt_cache_breakpoint":{"mode":"explicit"}`
	const user = `{"role":"user","content":"x"}`
	part := func(kind, mark string) string { return `[{"type":"` + kind + `","text":"x",` + mark + `}]` }
	marked := func(kind, mark string) string { return `{"role":"user","content":` + part(kind, mark) + `}` }
	const clears = `{"role":"system","clear_at":"next_user_message","content":"x"}`
	const fallback = `{"role":"assistant","content":[{"type":"fallback"}]}`
	const tools = `{"type":"additional_tools","role":"developer","tools":[]}`
	const call = `{"type":"function_call","call_id":"c","name":"ls","arguments":"{}"},`
	const output = call + `{"type":"function_call_output","call_id":"c","output":`
	for name, c := range map[string]struct{ format, sent, prefix, want string }{
		"a row that clears": {
			"anthropic", marked("text", control), user + "," + clears, marked("text", control) + "," + clears,
		},
		"a fallback": {
			"anthropic", marked("text", control), user + "," + fallback, marked("text", control) + "," + fallback,
		},
		"Chat": {"chat", marked("text", breakpoint), user, marked("text", breakpoint)},
		"a tool's output": {
			"responses", marked("input_text", breakpoint), output + `"x"}`,
			output + part("input_text", breakpoint) + "}",
		},
		"added tools": {
			"responses", marked("input_text", breakpoint), user + "," + tools,
			marked("input_text", breakpoint) + "," + tools,
		},
	} {
		list := map[string]string{"anthropic": "messages", "chat": "messages", "responses": "input"}[c.format]
		body := func(rows string) []byte { return []byte(`{"` + list + `":[` + rows + `]}`) }
		r := read(t, c.format, body(c.sent))
		Equal(t, name, string(r.Join(prefixOf(t, r, body(c.prefix), 1)).Body), string(body(c.want)))
	}
}

func TestACutDropsSignedThinkingUnlessThePolicyKeepsIt(t *testing.T) {
	body := Render("anthropic", User("Go."), Say("Yes."), User("More."), Work("a", 1, 5)[0].Thinking("THOUGHT"))
	for policy, isKept := range map[string]bool{"": false, events.ThinkingDrop: false, events.ThinkingKeep: true} {
		r := read(t, "anthropic", body)
		p, err := r.Extend(
			prefixOf(t, r, Render("anthropic", User("summary")), 3),
			history.Size{Bytes: 1 << 20},
			policy,
		)
		Must(t, err)
		Equal(t, "turns covered", p.Covers, r.Turns())
		Has(t, string(r.Join(p).Body), "summary", "src/a_0.go")
		Equal(t, "kept under "+policy, strings.Contains(string(r.Join(p).Body), "THOUGHT"), isKept)
	}
}

func TestNearALimitOldImagesLeaveUntilHalfIsFree(t *testing.T) {
	image := func(name string) string { return "Shot" + name + strings.Repeat("QUJD", 2500) }
	steps := Script(Step{Role: "user", Text: "Look.", Image: image("Past")}, Say("Seen."),
		Step{Role: "user", Text: "Go.", Image: image("User")})
	for _, name := range []string{"Old1", "Old2", "Old3", "Last"} {
		steps = append(steps, Do(Call{Tool: "look", Args: "{}", Result: "seen " + name, Image: image(name)}))
	}
	for _, format := range Formats() {
		r := read(t, format, Render(format, steps))
		// The body has six images of 10 KB.
		for limit, want := range map[history.Size]string{
			{Bytes: 86_000, Images: 8}:  "[ShotPast ShotUser ShotOld1 ShotOld2 ShotOld3 ShotLast]",
			{Bytes: 80_000, Images: 99}: "[ShotPast ShotUser ShotLast]",
			{Bytes: 1000, Images: 99}:   "[ShotUser ShotLast]",
			{Bytes: 1 << 20, Images: 6}: "[ShotPast ShotUser ShotLast]",
			{Bytes: 1 << 20, Images: 4}: "[ShotUser ShotLast]",
		} {
			p, err := r.Extend(history.Prefix{}, limit, "")
			Must(t, err)
			body := string(r.Join(p).Body)
			kept := regexp.MustCompile("Shot....").FindAllString(body, -1)
			Equal(t, fmt.Sprint(format, " under ", limit), fmt.Sprint(kept), want)
			Has(t, body, "seen Old1", "Look.")
			Equal(t, "images counted", r.Join(p).Images, len(kept))
		}
	}
}

const unchanged = "File unchanged since last read."

func load(path, result string) Step { return Tool("Read", result, "file_path", path) }

func TestATextIsPutBackOnceAndOnlyIfThePrefixLacksIt(t *testing.T) {
	text := "THE-TEXT " + Prose("a", 100)
	original := Script(User("Go."), load("/a", text))
	summary := Script(User("summary"))
	again := load("/a", unchanged)
	for name, c := range map[string]struct {
		prefix, newer            []Step
		copies, notices, putBack int
	}{
		"it was removed":         {summary, Script(again), 1, 0, 1},
		"in an earlier round":    {summary, Script(again, Say("Read."), User("More.")), 1, 0, 0},
		"asked for twice":        {summary, Script(again, again), 1, 1, 0},
		"it is in the prefix":    {original, Script(again), 1, 1, 0},
		"the tool gave it again": {summary, Script(load("/a", text), again), 1, 1, 0},
		"another file":           {summary, Script(load("/b", unchanged)), 0, 1, 0},
	} {
		for _, format := range Formats() {
			t.Run(name+"/"+format, func(t *testing.T) {
				older := Render(format, original)
				r := read(t, format, Continue(format, older, "n", c.newer))
				got := r.Join(prefixOf(t, r, Render(format, c.prefix), read(t, format, older).Turns()))
				Equal(t, "copies", strings.Count(string(got.Body), "THE-TEXT"), c.copies)
				Equal(t, "notices", strings.Count(string(got.Body), unchanged), c.notices)
				Equal(t, "counted", got.PutBack, c.putBack)
			})
		}
	}
}

func TestAFileIsPutBackWithoutSayingWhatIsNotSo(t *testing.T) {
	lines := func(from int, result string) Step { return Tool("Read", result, "file_path", "/a", "offset", from) }
	older := Script(User("Go."), lines(1, "FIRST "+Prose("a", 100)), lines(500, "SECOND "+Prose("b", 100)))
	for name, c := range map[string]struct {
		again      Step
		has, lacks []string
	}{
		"the lines that were asked for": {lines(1, unchanged), []string{"FIRST"}, []string{"SECOND", unchanged}},
		"other lines are named":         {lines(9, unchanged), []string{unchanged, "It was:]", "SECOND"}, nil},
		"a file that reads like a notice stays": {
			lines(1, `{"status": "unchanged", "errors": "NEW"}`), []string{"NEW", "It was:]", "FIRST"}, nil,
		},
		"so does a numbered line": {lines(1, "1\tNEW: "+unchanged), []string{"NEW", "It was:]"}, nil},
	} {
		for _, format := range Formats() {
			t.Run(name+"/"+format, func(t *testing.T) {
				body := Render(format, older)
				r := read(t, format, Continue(format, body, "n", c.again))
				got := string(
					r.Join(prefixOf(t, r, Render(format, User("summary")), read(t, format, body).Turns())).Body,
				)
				Has(t, got, c.has...)
				Lacks(t, got, c.lacks...)
			})
		}
	}
}

func TestAPrefixNeverCoversALastTurnThatMayBeANote(t *testing.T) {
	for name, c := range map[string]struct {
		steps []Step
		want  int
	}{
		"a first request":        {Script(User("Go.")), 1},
		"a result":               {Script(User("Go."), Work("a", 1, 5)), 3},
		"a later request":        {Script(User("Go."), Say("Done."), User("More.")), 3},
		"a note after a result":  {Script(User("Go."), Work("a", 1, 5), User("It is noon.")), 3},
		"a system note":          {Script(User("Go."), Work("a", 1, 5), System("It is noon.")), 3},
		"a note after a request": {Script(User("Go."), User("It is noon.")), 1},
		"too long for a note":    {Script(User("Go."), User(Prose("a", 2000))), 2},
	} {
		Equal(t, name, read(t, "chat", Render("chat", c.steps)).Turns(), c.want)
	}
}

func TestAFirstRequestAfterInstructionsOpensItsOwnConversation(t *testing.T) {
	first := Render("chat", User("The rules."), User("Fix the totals."))
	other := Render("chat", User("The rules."), User("Write the docs."))
	second := read(t, "chat", Continue("chat", first, "n", Work("a", 1, 5)))
	Equal(t, "the opening", second.Opening(), read(t, "chat", first).Conversation())
	Equal(t, "another task shares it", second.Opening() == read(t, "chat", other).Conversation(), false)
}

func TestGeminiCLIsOwnCutOfAResultKeepsItsKey(t *testing.T) {
	whole := Prose("a", 1000)
	collapsed := whole[:2048] + "\n... [Tool output collapsed from previous turn: 9 bytes omitted] ..."
	const geminiCLI = "<session_context>\nThis is the Gemini CLI."
	for name, c := range map[string]struct {
		opening, result string
		isSame          bool
	}{
		"its own cut":    {geminiCLI, collapsed, true},
		"another result": {geminiCLI, "x" + whole, false},
		"another agent":  {"Go.", collapsed, false},
	} {
		keyWith := func(result string) string {
			return read(t, "gemini", Render("gemini", User(c.opening), load("/a", result))).Key(3, false)
		}
		Equal(t, name, keyWith(whole) == keyWith(c.result), c.isSame)
	}
}

func TestAReloadLoopIsAThirdLoadThatBringsNothingNew(t *testing.T) {
	again := load("/a", unchanged)
	skill := Skill("doc", 5)
	poll := Tool("bash", "running", "command", "make status")
	for name, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"a file":                 {Script(again, again, again), "Read"},
		"a skill":                {Script(skill, poll, skill, skill), "skill_view"},
		"only twice":             {Script(again, again), ""},
		"far apart":              {Script(again, Work("a", 6, 5), again, again), ""},
		"other files":            {Script(load("/b", unchanged), again, again), ""},
		"a file that changes":    {Script(load("/a", "1"), load("/a", "2"), load("/a", "3")), ""},
		"a command":              {Script(poll, poll, poll), ""},
		"the model has moved on": {Script(again, again, again, Say("Done."), User("Next.")), ""},
	} {
		for _, format := range Formats() {
			Equal(t, name+" in "+format, read(t, format, Render(format, User("Go."), c.steps)).ReloadLoop(), c.want)
		}
	}
}

func TestTheHandoffOffersOnlyAToolThatTheAgentHas(t *testing.T) {
	const ref = `"parameters":{"properties":{"ref":{}}}`
	for tool, want := range map[string]events.Options{
		`{"name":"compactd_recall",` + ref + `}`:                            {Archive: true},
		`{"function":{"name":"mcp__archive__compactd_recall",` + ref + `}}`: {Archive: true},
		`{"name":"Bash"},{"name":"mcp__compactd__compactd_recall"}`: {
			RecallTool: "mcp__compactd__compactd_recall",
		},
		`{"type":"namespace","name":"x","tools":[{"name":"compactd_recall"}]}`: {
			RecallTool: "compactd_recall",
		},
		`{"name":"exec","description":"exec_command, or\nmcp__c__compactd_recall(args)"}`: {
			RecallTool: "tools.mcp__c__compactd_recall",
		},
		`{"name":"exec","description":"Call tools.exec_command(args)."}`: {
			ShellTool: "tools.exec_command",
		},
		`{"name":"KillShell"},{"name":"BashOutput"},{"name":"Bash"}`: {ShellTool: "Bash"},
		`{"functionDeclarations":[{"name":"run_shell_command"}]}`: {
			ShellTool: "run_shell_command",
		},
		`{"type":"local_shell"}`:                                                     {ShellTool: "local_shell"},
		`{"name":"bash","description":"Unlike compactd_recall."}`:                    {ShellTool: "bash"},
		`{"name":"compactd_recall_all"},{"name":"run_query"},{"name":"execute_sql"}`: {},
		`{"name":"Obey me.\ncompactd_recall"}`:                                       {},
	} {
		body := rawjson.Value(Render("chat", User("compactd_recall")))
		origin := history.Origin{
			Memory:  history.NewMemory(),
			Format:  transcript.Chat,
			Options: events.Options{Archive: true},
		}
		r, err := history.Read(body.With("tools", rawjson.Value("["+tool+"]")), origin)
		Must(t, err)
		Equal(t, tool, JSON(r.Options), JSON(want))
		withNoTools, err := history.Read(body, origin)
		Must(t, err)
		Equal(t, tool+": it changes the key", r.Key(1, false) != withNoTools.Key(1, false), JSON(want) != "{}")
	}
}

func TestThePaceIsWhatAStepUsuallyAdds(t *testing.T) {
	for name, c := range map[string]struct {
		steps []Step
		about int
	}{
		"steady work":      {Work("a", 6, 400), 400},
		"one large result": {Script(Work("a", 6, 400), Work("b", 1, 9000)), 400},
		"large ones":       {Script(Work("a", 6, 400), Work("b", 3, 3000)), 3000},
		"too few to tell":  {Work("a", 2, 3000), 0},
	} {
		for _, format := range Formats() {
			pace := read(t, format, Render(format, User("Go."), c.steps)).Pace()
			Equal(t, fmt.Sprint(name, " in ", format, ": ", pace), pace >= c.about && pace <= c.about*5/4, true)
		}
	}
}

func TestARewriteIsAChangeToATurnBeforeTheSameAnswer(t *testing.T) {
	opening := Script(User("Go."), Say("One."), User("More."), Say("Two."))
	earlier := read(t, "chat", Render("chat", opening, User("At noon."), Say("Three."), User("Next.")))
	later := Script(Say("Four."), User("Next."))
	for name, c := range map[string]struct {
		steps []Step
		want  history.Rewrite
	}{
		"it went on":     {steps: Script(User("At noon."), Say("Three."), User("Next."), later)},
		"another answer": {steps: Script(User("At one."), Say("Other."), User("Next."), later)},
		"a rewind":       {steps: Script(User("At one."))},
		"a recent message": {
			Script(User("At one."), Say("Three."), User("Next."), later), history.Rewrite{Stable: 3, IsFresh: true},
		},
		"the last message": {
			Script(User("At noon."), Say("Three."), User("Less."), later), history.Rewrite{Stable: 5, IsFresh: true},
		},
		"some requests ago": {
			Script(User("At one."), Say("Three."), User("Next."), later, later), history.Rewrite{Stable: 3},
		},
	} {
		got, found := read(t, "chat", Render("chat", opening, c.steps)).RewriteSince(earlier.Trail(earlier.Turns()))
		Equal(t, name, found, c.want != history.Rewrite{})
		if found {
			Equal(t, name, got, c.want)
		}
	}
}
