package rawjson

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendCompact appends v without optional space or escapes, so that its size
// does not depend on how a file was saved.
func (v Value) AppendCompact(dst []byte) []byte {
	if hasOptionalEscape(v) {
		compact, err := jsontext.AppendFormat(dst, []byte(v), lenient()...)
		if err != nil {
			return append(dst, v...)
		}
		return compact
	}
	copied := 0
	for at := 0; at < len(v); at++ {
		if v[at] == '"' {
			at = v.skipString(at) - 1
		} else if v[at] <= ' ' {
			dst = append(dst, v[copied:at]...)
			copied = at + 1
		}
	}
	return append(dst, v[copied:]...)
}

func hasOptionalEscape(rest []byte) bool {
	for {
		at := bytes.IndexByte(rest, '\\')
		switch {
		case at < 0 || at+1 == len(rest):
			return false
		case rest[at+1] == 'u' || rest[at+1] == '/':
			return true
		}
		rest = rest[at+2:]
	}
}
