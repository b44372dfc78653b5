package saved

import (
	"bytes"
	"fmt"

	"github.com/compactd/compactd/internal/rawjson"
)

// isRow reports whether a record may be a message or an item. The transcript's parser has the last word.
func isRow(r record) bool {
	return r.Get("role") != nil || r.Get("type") != nil || r.Get("parts").IsArray()
}

// readLines reads plain JSON Lines, with one message a line.
func readLines(records []record) (*File, error) {
	rows := make([]rawjson.Value, len(records))
	for i, r := range records {
		if !isRow(r) {
			return nil, fmt.Errorf(`line %d is not a message: it has no "role"`, r.line)
		}
		rows[i] = r.Value
	}
	return &File{Transcripts: [][]byte{rawjson.Array(rows)}, rebuild: func(outputs [][]byte) (lines []byte) {
		for row := range rawjson.Trim(outputs[0]).Elements() {
			lines = appendLine(lines, row)
		}
		return lines
	}}, nil
}

func appendLine(lines []byte, value rawjson.Value) []byte {
	if bytes.ContainsRune(value, '\n') {
		return append(value.AppendCompact(lines), '\n')
	}
	return append(append(lines, value...), '\n')
}
