package rawjson_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/compactd/compactd/internal/rawjson"
)

// build reads a value through rawjson, in the shape that encoding/json gives.
func build(v rawjson.Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for name, value := range v.Members() {
			object[string(name)] = build(value)
		}
		return object
	case v.IsArray():
		array := []any{}
		for value := range v.Elements() {
			array = append(array, build(value))
		}
		return array
	case v.IsString():
		return v.Text()
	}
	var scalar any
	_ = json.Unmarshal(v, &scalar)
	return scalar
}

// checkOutline holds Split to Check and to the readers.
func checkOutline(t *testing.T, data []byte, valid bool) {
	t.Helper()
	const most = 2
	members := rawjson.Trim(data).Map()
	outline, err := rawjson.Split(data, most, slices.Collect(maps.Keys(members))...)
	if (err == nil) != valid {
		t.Fatalf("Split says %v", err)
	} else if !valid {
		return
	}
	same := func(got rawjson.Part, want rawjson.Value) {
		if !bytes.Equal(got.Value, want) || !bytes.HasPrefix(data[got.Offset:], want) {
			t.Fatalf("%s has the outline %s at %d", want, got.Value, got.Offset)
		}
		items := slices.Collect(want.Elements())
		isAt := func(item rawjson.Item, want rawjson.Value) bool {
			return bytes.Equal(item.Value, want) && bytes.HasPrefix(data[item.Offset:], want)
		}
		if !slices.EqualFunc(got.Items, items[:min(len(items), most)], isAt) {
			t.Fatalf("%s has the items %v", want, got.Items)
		}
	}
	same(outline.Root, rawjson.Trim(data))
	for name, value := range members {
		same(outline.Members[name], value)
	}
}

// FuzzAgreesWithEncodingJSON also feeds the readers broken JSON, which they must survive.
func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":[true,null,{"a":"\\\""}],"a":"\ud83d\ude00\ud83d\n"}`,
		` { "\u0061" : [ ] , "b" : -1e3 } `, `{"a":"cut`, `[1,]`, `{}`,
		`[0,-0.5,1E+2,2e-1]`, `01`, `1.`, `-`, `1e`, `tru`, `{"a"}`, `{"a":}`, `{1:2}`, `[1 2]`,
		`[1}`, `[] x`, `{"a":[1],"a":[2,3,4]}`,
		`"eight bytes and \x"`, `"eight bytes and \u12"`, "\"eight bytes and\ta tab\"", `"ends in \`,
		strings.Repeat("[", rawjson.MaxDepth+1) + strings.Repeat("]", rawjson.MaxDepth+1),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v := rawjson.Trim(data)
		got, valid := build(v), rawjson.Check(data) == nil
		for _, text := range v.Strings() {
			text.IsBlank()
		}
		if valid != json.Valid(v) {
			t.Fatalf("Check says %v", valid)
		}
		checkOutline(t, data, valid)
		var want any
		if !utf8.Valid(data) || json.Unmarshal(v, &want) != nil {
			return
		}
		same := func(what string, got any) {
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got %#v, want %#v", what, got, want)
			}
		}
		reread := func(v rawjson.Value) (value any) {
			if err := json.Unmarshal(v, &value); err != nil {
				t.Fatalf("%s: %v", v, err)
			}
			return value
		}
		same("read", got)
		same("compact", reread(v.AppendCompact(nil)))
		if object, ok := want.(map[string]any); ok {
			object["a"] = "new"
			same("With", reread(v.With("a", rawjson.Quote("new"))))
			delete(object, "a")
			same("Without", reread(v.Without("a")))
		}
	})
}

func TestSplitKeepsTheElementsOfNamedListsAlone(t *testing.T) {
	t.Parallel()
	outline, err := rawjson.Split([]byte(`{"tools":[1,2],"messages":[3,4]}`), 9, "messages")
	if tools := outline.Members["tools"]; err != nil || !tools.Is("[1,2]") || tools.Items != nil ||
		len(outline.Members["messages"].Items) != 2 {
		t.Errorf("got %v, %v", outline.Members, err)
	}
}
