package rawjson_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestFirstTakesOneValueOffTheFrontOfAStream(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{
		`{"a":{"b":"}"}},"next":1}`: `{"a":{"b":"}"}}`,
		"[1,2]\n\ndata: [3]":        `[1,2]`,
		`"a\"b" rest`:               `"a\"b"`,
		`{"cut":`:                   "",
		`data: {}`:                  "",
		``:                          "",
	} {
		Equal(t, data, string(rawjson.First([]byte(data))), want)
	}
}

func TestStringsComeWithTheNameOfTheirMember(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		`"alone"`:                          "=alone",
		`{"a" : "x", "b": {"c": "y"}}`:     "a=x c=y",
		`{"list": ["x", {"a": "y"}, "z"]}`: "=x a=y =z",
		`{"a": "\"b\": c", "n": 1}`:        `a="b": c`,
	} {
		var found []string
		for name, text := range rawjson.Value(value).Strings() {
			found = append(found, string(name)+"="+text.Text())
		}
		Equal(t, value, strings.Join(found, " "), want)
	}
}

func TestNumbersAreFoundAtAnyDepthButNotInText(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		`12`:                             `[12]`,
		`{"a":[-1.50,{"b":2e3}]}`:        `[-1.50,2e3]`,
		`{"7":"8 \" 9","a":[true,null]}`: `[]`,
	} {
		Equal(t, value, string(rawjson.Array(slices.Collect(rawjson.Value(value).Numbers()))), want)
	}
}

func TestOfDuplicateMembersTheLastCounts(t *testing.T) {
	t.Parallel()
	object := rawjson.Value(`{"a":1,"b":{"a":2},"a":3}`)
	Equal(t, "Get", string(object.Get("a")), "3")
	Equal(t, "Map", string(object.Map()["a"]), "3")
	Equal(t, "With", string(object.With("a", rawjson.Value("4"))), `{"a":1,"b":{"a":2},"a":4}`)
	Equal(t, "Without takes them all", string(object.Without("a")), `{"b":{"a":2}}`)
}

func TestAValueOfAnotherKindHasNoMembersAndNoElements(t *testing.T) {
	t.Parallel()
	for _, value := range []rawjson.Value{nil, []byte(`null`), []byte(`12`), []byte(`"{\"a\":[1]}"`)} {
		Equal(t, string(value)+", a member", value.Get("a").Get("b").IsNull(), true)
		Equal(t, string(value)+", members", len(value.Map()), 0)
		Equal(t, string(value)+", elements", len(slices.Collect(value.Elements())), 0)
	}
}
