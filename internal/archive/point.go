package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

const pointVersion = 1

// point says that the first messages of an output stand for an archived input.
type point struct {
	Version     int    `json:"version"`
	Input       string `json:"input"`
	Messages    int    `json:"messages"`
	Fingerprint string `json:"fingerprint"`
	// Earlier lists all that the compactions before this one need for a restore.
	Earlier []string `json:"earlier,omitempty"`
	// Written holds, for each piece that this compaction needs, a Unix time at or before its last write.
	// It spares the next compaction from reading every piece to learn its age.
	Written map[string]int64 `json:"written,omitempty"`

	// format is the job's. It is stored with the piece, outside the record.
	format transcript.Format
}

// PiecesOf lists all that has been archived of the session that led to a compacted transcript.
func PiecesOf(ctx context.Context, from Reader, compacted []byte) ([]string, error) {
	id, _ := PointIn(compacted) // what cannot be read names no restore point
	if id == "" {
		return nil, nil
	}
	p, err := readPoint(ctx, from, id)
	if errors.Is(err, ErrExpired) {
		return nil, nil
	}
	return append(p.Earlier, p.Input, id), err
}

// Save stores what a compaction's output refers to, and renews what it still needs of earlier ones.
// The format is the one that the job used.
func Save(ctx context.Context, to Writer, format transcript.Format, input, output []byte) error {
	in, inErr := transcript.ParseStored(input, format)
	out, outErr := transcript.ParseStored(output, format)
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	out.Measure()
	p := point{Version: pointVersion, Input: ID(input), Messages: len(out.Rows)}
	// A snapshot in a row of its own may be joined to the user's next message, so it is left out.
	if withoutSnapshot(out, len(out.Rows)-1) == nil {
		p.Messages--
	}
	p.Fingerprint = out.TurnsFingerprint(p.Messages)

	var earlier point
	if id := pointOf(in); id != "" {
		var err error
		earlier, err = readPoint(ctx, to, id)
		if err == nil {
			p.Earlier = slices.Concat(earlier.Earlier, []string{earlier.Input, id})
		} else if !errors.Is(err, ErrExpired) {
			return err
		}
	}
	if err := p.renew(ctx, to, output, earlier.Written); err != nil {
		return err
	}

	id := pointOf(out)
	p.Written[p.Input] = time.Now().Unix()
	p.Written[id] = time.Now().Unix()
	record, err := json.Marshal(p)
	if err != nil {
		return err
	}
	err = to.Put(ctx, p.Input, Piece{Data: input, Format: in.Format})
	if err != nil || id == "" { // an output that names no restore point needs none
		return err
	}
	return to.Put(ctx, id, Piece{Data: record, Format: in.Format})
}

// renew keeps alive the earlier pieces that a restore needs or the output cites, and notes when each was written.
func (p *point) renew(ctx context.Context, to Writer, output []byte, known map[string]int64) error {
	needed := slices.Clone(p.Earlier)
	for _, match := range notes.CitationPattern.FindAllSubmatch(output, -1) {
		needed = append(needed, string(match[1]))
	}
	slices.Sort(needed)
	p.Written = map[string]int64{}
	for _, id := range slices.Compact(needed) {
		if id == p.Input {
			continue
		}
		written, err := to.Renew(ctx, id, time.Unix(known[id], 0))
		if err == nil {
			p.Written[id] = written.Unix()
		} else if !errors.Is(err, ErrExpired) {
			return err
		}
	}
	return nil
}

// Restore undoes every archived compaction of a transcript, and keeps the messages that came after them.
func Restore(ctx context.Context, from Reader, current []byte) ([]byte, error) {
	undone := map[string]bool{}
	for {
		id, err := PointIn(current)
		switch {
		case err != nil && len(undone) == 0:
			return nil, err
		case id == "" && len(undone) == 0:
			return nil, ErrNotArchived
		case id == "", undone[id]:
			return current, nil
		}
		undone[id] = true
		if current, err = undo(ctx, from, current, id); err != nil {
			return nil, err
		}
	}
}

func undo(ctx context.Context, from Reader, current []byte, id string) ([]byte, error) {
	p, err := readPoint(ctx, from, id)
	if err != nil {
		return nil, err
	}
	t, err := transcript.ParseStored(current, p.format)
	if err != nil {
		return nil, err
	}
	t.Measure()
	if len(t.Rows) < p.Messages || t.TurnsFingerprint(p.Messages) != p.Fingerprint {
		return nil, ErrEdited
	}
	original, err := load(ctx, from, p.Input)
	if err != nil {
		return nil, err
	}
	later := transcript.RawRows(t.Rows[p.Messages:])
	if len(later) > 0 {
		later[0] = withoutSnapshot(t, p.Messages)
	}
	later = slices.DeleteFunc(later, func(row rawjson.Value) bool { return row == nil })
	return original.Rewrite(append(transcript.RawRows(original.Rows), later...), nil), nil
}

func readPoint(ctx context.Context, from Reader, id string) (p point, err error) {
	piece, err := from.Get(ctx, id)
	if err != nil {
		return p, fmt.Errorf("restore point %s: %w", id, err)
	}
	if json.Unmarshal(piece.Data, &p) != nil || p.Version != pointVersion || p.Messages < 0 {
		return p, fmt.Errorf("restore point %s is not of version %d: %w", id, pointVersion, ErrExpired)
	}
	p.format = piece.Format
	return p, nil
}

// PointIn returns the restore point that a transcript names, if any, and fails if no format can read it.
// A job may have named another format than the detected one, and put the handoff where only that format looks.
func PointIn(data []byte) (string, error) {
	formats := []transcript.Format{""}
	if bytes.Contains(data, []byte(notes.HandoffEnd)) {
		formats = append(formats, transcript.Formats()...)
	}
	var failures []error
	for _, format := range formats {
		t, err := transcript.ParseStored(data, format)
		if err != nil {
			failures = append(failures, err)
		} else if id := pointOf(t); id != "" {
			return id, nil
		}
	}
	if len(failures) == len(formats) {
		return "", failures[0]
	}
	return "", nil
}

// pointOf returns the restore point that a transcript's handoff names.
func pointOf(t *transcript.Transcript) string {
	for _, b := range t.Blocks {
		if b.IsText(transcript.RoleUser) && b.Row.Index >= t.Start &&
			bytes.Contains(b.Escaped(), []byte(notes.HandoffEnd)) {
			if h, _, ok := notes.FindHandoff(b.Text()); ok {
				return h.Archived.Point
			}
		}
	}
	return ""
}

// withoutSnapshot returns a row less the snapshot that it starts with, if it does. It returns nil if that was all.
func withoutSnapshot(t *transcript.Transcript, row int) rawjson.Value {
	if first := t.Rows[row].Blocks[0]; first.IsText(transcript.RoleUser) {
		if found := notes.FindSnapshots(first.Text()); len(found) > 0 && found[0].From == 0 {
			rest := first.Escaped().CutText(rawjson.Span{To: found[0].To})
			t = t.Trim(map[*transcript.Block]rawjson.Value{first: rest})
		}
	}
	return t.Edit().EncodeRow(t.Rows[row])
}
