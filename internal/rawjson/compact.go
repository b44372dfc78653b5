package rawjson

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendCompact appends v without optional space or escapes, so that its size
// does not depend on how a file was saved.
func (v Value) AppendCompact(dst []byte) []byte {
	if v.isCompact() {
		return append(dst, v...)
	}
	compact, err := jsontext.AppendFormat(dst, []byte(v), Lenient()...)
	if err != nil {
		return append(dst, v...)
	}
	return compact
}

func (v Value) isCompact() bool {
	for at := 0; at < len(v); at++ {
		if v[at] == '"' {
			at = v.skipString(at) - 1
		} else if v[at] <= ' ' {
			return false
		}
	}
	return !bytes.Contains(v, []byte(`\u`)) && !bytes.Contains(v, []byte(`\/`))
}
