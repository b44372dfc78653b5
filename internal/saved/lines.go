package saved

import (
	"bytes"
	"fmt"

	"github.com/compactd/compactd/internal/rawjson"
)

// readLines reads plain JSON Lines, with one message a line.
func readLines(records []record) (*File, error) {
	rows := make([]rawjson.Value, len(records))
	for i, r := range records {
		if r.Get("role") == nil && r.Get("type") == nil {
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
