package saved

import (
	"bytes"
	"errors"

	"github.com/compactd/compactd/internal/rawjson"
)

// record is one top-level JSON value of a file, and the line where it starts.
type record struct {
	rawjson.Value
	line int
}

// splitRecords reads JSON or JSON Lines, pretty-printed or not. If only the
// last of several records is cut off, it returns that record's line in place of an error.
func splitRecords(text []byte) (records []record, cutLine int, err error) {
	text = bytes.TrimRight(text, " \t\r\n")
	for at, line := 0, 1; ; {
		// Files that were joined end to end have a byte-order mark between records.
		rest := bytes.TrimLeft(text[at:], " \t\r\n\ufeff")
		start := len(text) - len(rest)
		line += bytes.Count(text[at:start], []byte{'\n'})
		switch {
		case len(rest) == 0 && records == nil:
			return nil, 0, errors.New("the file is empty")
		case len(rest) == 0:
			return records, 0, nil
		}
		value := rawjson.First(rest)
		if value == nil {
			if err := whyBroken(rest, line, records); err != nil {
				return nil, 0, err
			}
			return records, line, nil
		}
		records = append(records, record{value, line})
		at = start + len(value)
		line += bytes.Count(value, []byte{'\n'})
	}
}

// whyBroken explains the broken record that rest starts with, or returns nil if it is only still being written.
func whyBroken(rest []byte, line int, before []record) error {
	last := true
	if len(before) > 0 && !bytes.ContainsRune(before[len(before)-1].Value, '\n') {
		// In JSON Lines the fault is in this line, wherever a parser would notice it.
		var more bool
		rest, _, more = bytes.Cut(rest, []byte{'\n'})
		rest = bytes.TrimSuffix(rest, []byte{'\r'})
		last = !more
	}
	err := rawjson.Check(rest)
	if syntax, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
		if syntax.CutOff && last && len(before) > 0 && before[0].IsObject() && rest[0] == '{' {
			return nil
		}
		syntax.Line += line - 1
	}
	return err
}
