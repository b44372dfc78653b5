// Package saved reads the files that agents leave on disk, and turns each into
// the transcripts that a worker takes. Each kind of file has a reader of its own.
package saved

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/compactd/compactd/internal/rawjson"
)

// MaxBytes bounds a file, which may hold much that is not transcript.
const MaxBytes = 512 << 20

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", MaxBytes>>20)

// File is a file that has been read.
type File struct {
	// Transcripts has one entry, or one for each session of an export.
	Transcripts [][]byte
	// Notes are what the user should be told.
	Notes []string

	// records are the file's own, and times has an entry for each row if the reader knows them.
	records []record
	times   []time.Time
	// leftOut is what the reader did not understand.
	leftOut leftOut
	// original is the file as UTF-8, if an output that changes nothing may be just that.
	original []byte
	// rebuild writes outputs in the file's own format; nil leaves the one output as it is.
	rebuild func(outputs [][]byte) []byte
	// appender is nil unless the file's agent can resume from a compaction that is appended to it.
	appender appender
	// isBody is set if the file is a saved session, whose output is a request body.
	isBody bool
}

// Output returns the file to write, given an output for each transcript.
func (f *File) Output(outputs [][]byte) []byte {
	switch {
	case f.rebuild == nil:
		return outputs[0]
	case f.original != nil && slices.EqualFunc(outputs, f.Transcripts, bytes.Equal):
		return f.original
	}
	return f.rebuild(outputs)
}

// Rebuilds reports whether the file has a format of its own, which [File.Output] restores.
func (f *File) Rebuilds() bool { return f.rebuild != nil }

// BecomesBody reports whether the file is a saved session, which [File.Output] turns into a request body.
func (f *File) BecomesBody() bool { return f.isBody }

// ReadFile returns the bytes of a file, up to the limit. The caller names the file in an error.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, errTooLarge
	}
	return ReadAll(file)
}

// ReadAll returns the bytes of a stream, up to the limit.
func ReadAll(in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	return data, err
}

// Parse recognises a file by its content.
func Parse(data []byte) (*File, error) {
	text, err := ToUTF8(data)
	if err != nil {
		return nil, err
	}
	records, cutLine, err := splitRecords(text)
	if err != nil {
		return nil, err
	}
	f, err := read(records, text)
	if err != nil {
		return nil, err
	}
	f.records = records
	if f.leftOut.isMostOf(text) {
		return nil, f.leftOut.refusal()
	}
	if cutLine > 0 {
		const warning = "Warning: line %d is cut off, as if the agent is still writing, and was left out."
		f.Notes = append(f.Notes, fmt.Sprintf(warning, cutLine))
	} else {
		f.original = text
	}
	return f, nil
}

func read(records []record, text []byte) (*File, error) {
	first := records[0].Map()
	switch single := len(records) == 1; {
	case isGeminiCLI(first):
		return readGeminiCLI(records)
	case single && geminiCheckpoint(first) != nil:
		return asRequest("Gemini CLI or Qwen Code", "contents", geminiCheckpoint(first), nil), nil
	case single && isOpenCode(first):
		return readOpenCode(first)
	case isOpenCode(first):
		return nil, fmt.Errorf("line %d follows an OpenCode export: give each export its own file", records[1].line)
	case first["type"].Is(`"session"`) && first["messages"] == nil:
		return appendingWith(appendPi)(readPi(records))
	case first["type"].Is(`"session_start"`):
		return readDroid(records)
	case single && first["history"].IsArray() && first["messages"] == nil:
		return readSWEAgent(first["history"]), nil
	case single && first["trajectory_format"].IsString():
		return readMiniSWEAgent(first["messages"]), nil
	case first["messages"].IsArray() && (!single || first["system_prompt"] != nil || first["started_at"] != nil):
		return readHermesExport(records)
	case first["payload"].IsObject() && first["type"].IsString():
		return appendingWith(codexAppender(records))(readCodex(records))
	case first["role"] == nil && slices.ContainsFunc(records, isQwenCode):
		return readLines(records) // the transcript's parser refuses these rows by name
	case first["role"] == nil && slices.ContainsFunc(records, isClaudeCode):
		return appendingWith(claudeAppender(records))(readClaudeCode(records))
	case first["role"] != nil || !single && isRow(records[0]):
		return readLines(records)
	case single && len(records[0].Value) == len(rawjson.Trim(text)):
		return &File{Transcripts: [][]byte{text}}, nil
	case single:
		return &File{Transcripts: [][]byte{records[0].Value}}, nil
	}
	return nil, fmt.Errorf("line %d is neither a message nor a record of an agent that compactd knows", records[0].line)
}

var errNoMessages = errors.New("no messages: the session is empty")

// asSession is [asRequest] for a reader that may have found no messages, or have something to warn of.
func asSession(
	agent, list string, rows []rawjson.Value, times []time.Time, settings map[string]rawjson.Value, warn warnings,
) (*File, error) {
	if len(rows) == 0 && warn.leftOut.count > 0 {
		return nil, warn.leftOut.refusal()
	}
	if len(rows) == 0 && len(warn.notes) > 0 {
		return nil, fmt.Errorf("%w. %s", errNoMessages, strings.Join(warn.notes, " "))
	}
	if len(rows) == 0 {
		return nil, errNoMessages
	}
	f := asRequest(agent, list, rows, settings)
	f.Notes = append(f.Notes, warn.notes...)
	f.leftOut = warn.leftOut
	f.times = times
	return f, nil
}

// asRequest returns a file whose output is a request body.
func asRequest(agent, list string, rows []rawjson.Value, settings map[string]rawjson.Value) *File {
	body := rawjson.Value("{}")
	for _, name := range []string{"model", "instructions", "system", "tools"} {
		if !settings[name].IsBlank() {
			body = body.With(name, settings[name])
		}
	}
	return &File{
		Transcripts: [][]byte{append(body.With(list, rawjson.Array(rows)), '\n')},
		isBody:      true,
		Notes: []string{
			"This is a saved " + agent + " session. " +
				"It becomes the request body that it would send next, not a file that it can resume.",
		},
	}
}
