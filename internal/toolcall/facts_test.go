package toolcall

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	kit "github.com/compactd/compactd/internal/testkit"
)

func TestALookupGivesItsFactsOrItsExtent(t *testing.T) {
	t.Parallel()
	lookup := describe("get_booking", `{"id":"B7"}`)
	read := describe("read_file", `{"path":"a"}`)
	long := strings.Repeat("x", 100)
	wrapped := `{"exit_code":0,"output":` + string(rawjson.Quote(strings.Repeat(long+`\n`+"\n", 50))) + `}`
	for name, c := range map[string]struct {
		use          Use
		result, want string
	}{
		"a record": {lookup, `{"id":"B7","note":null,"paid":[{"card":"visa_1","sum":5}],"to":"New York"}`,
			`showed: id=B7 paid=[{card=visa_1 sum=5}] to="New York"`},
		"a list": {lookup, `[{"id":1},{"id":2}]`, "showed: {id=1}, {id=2}"},
		"a long list": {lookup, `[{"no":7,"a":"` + strings.Repeat(long, 30) + `"},{"no":9}]`,
			"ok: 2 items, no=7, no=9"},
		"an empty list":   {lookup, `[]`, "showed: []"},
		"a short text":    {lookup, "seat 4A\nwindow", "showed: seat 4A ⏎ window"},
		"a numbered file": {read, "  7\ta\n  8\tb\n  9\tc", "ok: lines 7-9"},
		"one with a gap":  {read, "  7\ta\n  8\tb\n  20\tc", "ok: 3 lines"},
		"a search": {shell("rg x"), "a.go:1:" + long + "\na.go:5:x\nb.go:2:" + long,
			"ok: 3 matches in 2 files"},
		"one with context": {shell("rg x"), "a.go:1:" + long + "\na.go-2-" + long, "ok: 2 lines"},
		"a wrapped output": {shell("cat a"), wrapped, "ok: 50 lines"},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := Judge(c.use, Result{Text: []byte(c.result)})
			kit.Equal(t, "outcome", outcome.Text, c.want)
			kit.Equal(t, "read back", Judge(c.use, stubOf(outcome.Text)), outcome)
		})
	}
}

func TestFactsOverTheLimitKeepTheFieldsWithIDs(t *testing.T) {
	t.Parallel()
	const record = `{"id":"B7","remark":"likes the aisle","paid":[{"card_id":"visa_1","sum":5}]}`
	kit.Equal(t, "facts", factsOf([]byte(record), 40), "id=B7 paid=[{card_id=visa_1 sum=5}] …")
}

func TestFactsAreMasked(t *testing.T) {
	t.Parallel()
	for _, result := range []string{
		`{"user":"ann","password":"hunter2_Xx"}`,
		`{"user":"ann","password":"red Xx00 horse"}`,
		`{"user":"ann","headers":{"Authorization":"Basic Xx00Xx00Xx00"}}`,
		`{"user":"ann","config":"{\"api_key\": \"Xx00Xx00Xx00\"}"}`,
		"ann\ntoken=Xx00Xx00Xx",
	} {
		fact := Judge(describe("get_account", `{}`), Result{Text: []byte(result)}).Fact()
		kit.Has(t, fact, "ann")
		kit.Lacks(t, fact, "Xx")
	}
}

func TestAReportIsQuotedFromItsConclusion(t *testing.T) {
	t.Parallel()
	finding := strings.TrimSpace(strings.Repeat("The lock is taken twice. ", 4))
	for name, c := range map[string]struct{ report, want string }{
		"after an announcement": {"Now let me write it up:\n\n**The lock** leaks.", "The lock leaks."},
		"from its summary":      {"I read four files.\n## Summary\nSee [a.go](/src/a.go).", "Summary See a.go."},
		"without code":          {"It hangs in\n```\nlock()\n```\nat start.", "It hangs in … at start."},
		"with a secret":         {"Use **token=Xx00Xx00Xx** there.", "Use token=[REDACTED] there."},
		"wrapped in JSON": {`{"status":{"agent-123":{"completed":"` + finding + `"}}}`,
			"agent-123 completed: " + finding},
	} {
		t.Run(name, func(t *testing.T) {
			kit.Equal(t, "report", Judge(Use{Effect: Delegate}, Result{Text: []byte(c.report)}).Report(), c.want)
		})
	}
}

func TestFactsOverTheLimitAreMoreThanTheirWrapper(t *testing.T) {
	t.Parallel()
	const record = `{"ok":true,"data":[{"town":"Ayr"},{"town":"Bath"},{"town":"Cork"},{"town":"Derry"}]}`
	kit.Equal(t, "facts", factsOf([]byte(record), 32), "ok=true {town=Ayr}, {town=Bath}, …")
}

func TestAReceiptListsNoPlaceholderAsAnID(t *testing.T) {
	t.Parallel()
	text := []byte("order_id: string, the ID (e.g. a code) user_id: ann")
	kit.Equal(t, "ids", withIDs("sent", text), "sent ids: ann")
}
