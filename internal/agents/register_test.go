package agents

import (
	"reflect"
	"testing"
)

// Some agent sets each field, so a field that is empty after registration was forgotten by register.
func TestRegisterKeepsEveryField(t *testing.T) {
	t.Parallel()
	for _, all := range []reflect.Value{reflect.ValueOf(known), reflect.ValueOf(known.results)} {
		for i := range all.NumField() {
			name := all.Type().Field(i).Name
			if name != "name" && all.Field(i).IsZero() {
				t.Errorf("no entry in %s: register leaves the field out, or no agent sets it", name)
			}
		}
	}
}
