package rawjson_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestEditsKeepEveryOtherByte(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, object, with, without string }{
		{"empty", `{}`, `{"a":9}`, `{}`},
		{"absent", `{ "b": 1.0 }`, `{ "b": 1.0,"a":9 }`, `{ "b": 1.0 }`},
		{"first", `{ "a": 1, "b": 2 }`, `{ "a": 9, "b": 2 }`, `{ "b": 2 }`},
		{"last", `{ "b": 2, "a": 1 }`, `{ "b": 2, "a": 9 }`, `{ "b": 2 }`},
		{"repeated", `{"a":1,"a":2}`, `{"a":1,"a":9}`, `{}`},
		{"escaped name", `{"\u0061":1}`, `{"\u0061":9}`, `{}`},
		{"nested", `{"b":{"a":1}}`, `{"b":{"a":1},"a":9}`, `{"b":{"a":1}}`},
	} {
		object := rawjson.Value(c.object)
		Equal(t, c.rule+": With", string(object.With("a", rawjson.Value("9"))), c.with)
		Equal(t, c.rule+": Without", string(object.Without("a")), c.without)
		Equal(t, c.rule+": original", string(object), c.object)
	}
}

func TestTextOfEachKindOfValue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		value, text, scalar string
		blank               bool
	}{
		{`"a\n\"b\""`, "a\n\"b\"", "a\n\"b\"", false},
		{`"\ud83d\ude00"`, "😀", "😀", false},
		{`"\ud83d!"`, "\ufffd!", "\ufffd!", false},
		{`"cut of`, "cut of", "cut of", false},
		{`" \t"`, " \t", " \t", true},
		{`1.50`, "", "1.50", false},
		{`[]`, "", "", false},
		{`null`, "", "", true},
	} {
		value := rawjson.Value(c.value)
		Equal(t, c.value+": Text", value.Text(), c.text)
		Equal(t, c.value+": Scalar", value.Scalar(), c.scalar)
		Equal(t, c.value+": IsBlank", value.IsBlank(), c.blank)
	}
}

func TestCutTextCountsDecodedBytes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		value    string
		from, to int
		want     string
	}{
		{`"a\nb\tc"`, 1, 3, `"a\tc"`},
		{`"\u00e9ab"`, 2, 3, `"\u00e9b"`},
		{`"\ud83d\ude00a"`, 0, 4, `"a"`},
		{`"abc"`, 1, 99, `"a"`},
	} {
		Equal(t, c.value, string(rawjson.Value(c.value).CutText(rawjson.Span{From: c.from, To: c.to})), c.want)
	}
}

func TestCompactDropsOptionalSpaceAndEscapes(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		`{ "a b": [ 1.0, "\n" ] }`: `{"a b":[1.0,"\n"]}`,
		`[ "\u00e9\/" ]`:           `["é/"]`,
	} {
		Equal(t, value, string(rawjson.Value(value).AppendCompact(nil)), want)
	}
}

func TestCheckSaysWhereAndWhy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		data, want string
		cutOff     bool
	}{
		{`{"a":"cut`, "line 1, column 10: the JSON is cut off", true},
		{"[1,\n x]", "line 2, column 2: invalid JSON", false},
		{`{} {}`, "line 1, column 4: more text follows", false},
		{strings.Repeat("[", rawjson.MaxDepth+1), "deeper than the limit of 10000 levels", false},
	} {
		syntax, ok := errors.AsType[*rawjson.SyntaxError](rawjson.Check([]byte(c.data)))
		if !ok {
			t.Fatalf("no syntax error, want %q", c.want)
		}
		Has(t, syntax.Error(), c.want)
		Equal(t, c.want+": CutOff", syntax.CutOff, c.cutOff)
	}
}

func TestCheckAcceptsWhatAgentsWrite(t *testing.T) {
	t.Parallel()
	for _, data := range []string{"\ufeff {}\n", `"\ud83d"`, `{"a":1,"a":2}`} {
		Equal(t, data, rawjson.Check([]byte(data)), nil)
	}
}

func TestCutTextTakesSeveralSpans(t *testing.T) {
	t.Parallel()
	cut := rawjson.Value(`"a\nb\u00e9c\td"`).CutText(rawjson.Span{From: 0, To: 2}, rawjson.Span{From: 3, To: 6})
	Equal(t, "rest", string(cut), `"b\td"`)
}
