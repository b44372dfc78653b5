package saved

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

var (
	// ErrNotSession marks a file that no compaction can be appended to.
	ErrNotSession = errors.New("not a session that Claude Code, Codex or pi can resume")
	// ErrBusy marks a session that its agent may be writing.
	ErrBusy = errors.New("the session may be in use")
)

// stampMember is compactd's own member of the last row that it appends. The agents ignore it.
const stampMember = "compactd"

// Session is an agent's own file, to which a compaction can be appended.
type Session struct {
	*File
	// Data is the file as it was read.
	Data []byte
}

// Stamp says how a compaction was made, so that it is not made again.
type Stamp struct {
	// Settings identifies all that shaped the compaction, apart from the session.
	Settings string
	// Over is set if the history is still above the threshold.
	Over bool
}

// Compaction is what a worker made of a session's transcript.
type Compaction struct {
	Stamp
	Transcript []byte
	Tokens     int
}

// appender returns the rows that make an agent resume with a compacted history. There is at least one.
type appender func(s *Session, c Compaction) []rawjson.Value

// appendingWith gives a reader's file its agent's appender.
func appendingWith(rows appender) func(*File, error) (*File, error) {
	return func(f *File, err error) (*File, error) {
		if err == nil && rows != nil {
			f.appender = rows
			f.Notes[0] += " For that, compact it with --as session."
		}
		return f, err
	}
}

// ParseSession is [Parse] for a file that its agent is to resume.
func ParseSession(data []byte) (*Session, error) {
	if len(rawjson.Trim(data)) == 0 {
		return nil, fmt.Errorf("%w: the file is empty", ErrNotSession)
	}
	text, err := ToUTF8(data)
	if err != nil {
		return nil, err
	}
	records, cutLine, err := splitRecords(text)
	if err != nil {
		return nil, err
	}
	f, err := read(records, text)
	isIndented := func(r record) bool { return bytes.ContainsRune(r.Value, '\n') }
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNotSession, err)
	case f.appender == nil:
		return nil, ErrNotSession
	case f.leftOut.isMostOf(text):
		return nil, fmt.Errorf("%w: %w", ErrNotSession, f.leftOut.refusal())
	case !bytes.Equal(text, data) || slices.ContainsFunc(records, isIndented):
		return nil, fmt.Errorf("%w: the agents read only UTF-8 with no byte-order mark, and one record on each line",
			ErrNotSession)
	case cutLine > 0:
		return nil, fmt.Errorf("%w: line %d is cut off", ErrBusy, cutLine)
	}
	f.Notes = f.Notes[1:] // the first says that the output is a request body
	f.records = records
	return &Session{File: f, Data: data}, nil
}

// Stamp returns the stamp of the compaction that ends the file. It is empty if the agent has written since.
func (s *Session) Stamp() Stamp {
	stamp := s.last().Get(stampMember)
	return Stamp{Settings: stamp.Get("settings").Text(), Over: stamp.Get("over").Is("true")}
}

// Addition returns the bytes to append to the file. There are none if the compaction changed nothing.
func (s *Session) Addition(c Compaction) ([]byte, error) {
	if bytes.Equal(rawjson.Trim(c.Transcript), rawjson.Trim(s.Transcripts[0])) {
		return nil, nil
	}
	for _, name := range []string{"system", "instructions"} {
		if !bytes.Equal(rawjson.Trim(c.Transcript).Get(name), rawjson.Trim(s.Transcripts[0]).Get(name)) {
			return nil, errors.New("the compaction changed the system prompt, which a session cannot hold")
		}
	}
	var err error
	if c.Transcript, err = withoutBoundThinking(c.Transcript); err != nil {
		return nil, err
	}
	rows := s.appender(s, c)
	stamp := object("{}").with("settings", rawjson.Quote(c.Settings)).with("over", boolean(c.Over))
	rows[len(rows)-1] = rows[len(rows)-1].With(stampMember, stamp.value())

	var lines []byte
	if !bytes.HasSuffix(s.Data, []byte{'\n'}) {
		lines = append(lines, '\n')
	}
	for _, row := range rows {
		lines = appendLine(lines, row)
	}
	return lines, nil
}

// withoutBoundThinking removes the thinking that is valid only after the very same prompt. A compaction leaves
// it before its first edit, but an agent that resumes builds the start of its prompt anew.
func withoutBoundThinking(body []byte) ([]byte, error) {
	if rawjson.Trim(body).Get("messages") == nil {
		return body, nil
	}
	t, err := transcript.ParseStored(body, transcript.Anthropic)
	if err != nil || draft.KeepsThinking(t, "") {
		return body, err
	}
	t.Measure()
	edits := t.Edit()
	edits.RemoveSignedFrom(0)
	return edits.Encode(transcript.Layout{}), nil
}

func (s *Session) last() record { return s.records[len(s.records)-1] }

// newIDs returns a source of ids. They depend only on the file, so that the same input gives the same output.
func (s *Session) newIDs() func() string {
	sum := sha256.Sum256(s.Data)
	id := uuid.Nil
	return func() string {
		id = uuid.NewHash(sha256.New(), id, sum[:], 4)
		return id.String()
	}
}

// nextMoment is just after the newest record. The present time would move the session up in its agent's list.
func (s *Session) nextMoment() time.Time {
	newest := time.Unix(0, 0)
	for _, r := range s.records {
		if at, err := time.Parse(time.RFC3339, r.Get("timestamp").Text()); err == nil && at.After(newest) {
			newest = at
		}
	}
	return newest.Add(time.Millisecond)
}

func timestamp(at time.Time) rawjson.Value {
	return rawjson.Quote(at.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func number[N int | int64](n N) rawjson.Value { return strconv.AppendInt(nil, int64(n), 10) }

func boolean(b bool) rawjson.Value { return strconv.AppendBool(nil, b) }
