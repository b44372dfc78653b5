package rawjson_test

import (
	"encoding/json"
	"reflect"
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

// FuzzAgreesWithEncodingJSON also feeds the readers broken JSON, which they must survive.
func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{"a":1,"b":[true,null,{"a":"\\\""}],"a":"\ud83d\ude00\ud83d\n"}`, ` { "\u0061" : [ ] , "b" : -1e3 } `, `{"a":"cut`, `[1,]`, `{}`} {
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
