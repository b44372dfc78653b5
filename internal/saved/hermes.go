package saved

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/compactd/compactd/internal/rawjson"
)

// readHermesExport reads one session a line. A file of request bodies has the same shape.
func readHermesExport(sessions []record) (*File, error) {
	f := &File{}
	var compacted []int // the sessions that have messages
	for i, session := range sessions {
		if !session.Get("messages").IsArray() {
			return nil, fmt.Errorf(`line %d is not a session: it has no "messages"`, session.line)
		}
		if body := hermesBody(session.Value); body != nil {
			f.Transcripts = append(f.Transcripts, body)
			compacted = append(compacted, i)
		}
	}
	if len(compacted) == 0 {
		return nil, errNoMessages
	}
	f.rebuild = func(outputs [][]byte) (lines []byte) {
		for i, session := range sessions {
			if at, ok := slices.BinarySearch(compacted, i); ok && !bytes.Equal(outputs[at], f.Transcripts[at]) {
				session.Value = fromHermesBody(rawjson.Trim(outputs[at]))
			}
			lines = appendLine(lines, session.Value)
		}
		return lines
	}
	return f, nil
}

// hermesBody copies the system prompt into the list, and leaves out rows that were rewound or compacted away.
func hermesBody(session rawjson.Value) rawjson.Value {
	rows := slices.DeleteFunc(slices.Collect(session.Get("messages").Elements()), func(row rawjson.Value) bool {
		active := row.Get("active")
		return active.Is("0") || active.Is("false") || row.Get("role").Is(`"session_meta"`)
	})
	if len(rows) == 0 {
		return nil
	}
	if prompt := session.Get("system_prompt"); !prompt.IsBlank() {
		rows = slices.Insert(rows, 0, rawjson.Value(`{"role":"system"}`).With("content", prompt))
	}
	return session.With("messages", rawjson.Array(rows))
}

func fromHermesBody(body rawjson.Value) rawjson.Value {
	rows := slices.Collect(body.Get("messages").Elements())
	if !body.Get("system_prompt").IsBlank() {
		body = body.With("system_prompt", rows[0].Get("content"))
		rows = rows[1:]
	}
	if body.Get("message_count") != nil {
		body = body.With("message_count", rawjson.Value(strconv.Itoa(len(rows))))
	}
	return body.With("messages", rawjson.Array(rows))
}
