package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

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
}

// Writer keeps one tenant's archive.
type Writer interface {
	Reader
	// Put stores data, or renews it if it is there.
	Put(ctx context.Context, id string, data []byte) error
	// Renew restarts a piece's time to live. It fails with [ErrExpired] if it is too late.
	Renew(ctx context.Context, id string) error
}

// Save stores what a compaction's output refers to, and renews what it still needs of earlier ones.
func Save(ctx context.Context, to Writer, input, output []byte) error {
	in, inErr := transcript.ParseStored(input, "")
	out, outErr := transcript.ParseStored(output, "")
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	out.Measure()
	p := point{Version: pointVersion, Input: ID(input), Messages: len(out.Rows)}
	// A snapshot in a row of its own may be joined to the user's next message, so it is left out.
	last := out.Rows[len(out.Rows)-1]
	hadSnapshot := trimSnapshot(out, last)
	if hadSnapshot && !last.Live() {
		p.Messages--
	}
	p.Fingerprint = out.TurnsFingerprint(p.Messages)

	if id := pointOf(in); id != "" {
		earlier, err := readPoint(ctx, to, id)
		if err == nil {
			p.Earlier = slices.Concat(earlier.Earlier, []string{earlier.Input, id})
		} else if !errors.Is(err, ErrExpired) {
			return err
		}
	}
	needed := slices.Clone(p.Earlier)
	for _, match := range notes.CitationPattern.FindAllSubmatch(output, -1) {
		needed = append(needed, string(match[1]))
	}
	slices.Sort(needed)
	for _, id := range slices.DeleteFunc(slices.Compact(needed), func(id string) bool { return id == p.Input }) {
		if err := to.Renew(ctx, id); err != nil && !errors.Is(err, ErrExpired) {
			return err
		}
	}

	record, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return errors.Join(to.Put(ctx, p.Input, input), to.Put(ctx, pointOf(out), record))
}

// Restore undoes every archived compaction of a transcript, and keeps the messages that came after them.
func Restore(ctx context.Context, from Reader, current []byte) ([]byte, error) {
	undone := map[string]bool{}
	for {
		t, err := transcript.ParseStored(current, "")
		if err != nil {
			return nil, err
		}
		id := pointOf(t)
		switch {
		case id == "" && len(undone) == 0:
			return nil, ErrNotArchived
		case id == "", undone[id]:
			return current, nil
		}
		undone[id] = true
		if current, err = undo(ctx, from, t, id); err != nil {
			return nil, err
		}
	}
}

func undo(ctx context.Context, from Reader, t *transcript.Transcript, id string) ([]byte, error) {
	p, err := readPoint(ctx, from, id)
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
	if len(later) > 0 && trimSnapshot(t, t.Rows[p.Messages]) {
		later[0] = t.EncodeRow(t.Rows[p.Messages])
	}
	later = slices.DeleteFunc(later, func(row rawjson.Value) bool { return row == nil })
	return original.Rewrite(append(transcript.RawRows(original.Rows), later...), nil), nil
}

func readPoint(ctx context.Context, from Reader, id string) (p point, err error) {
	record, err := from.Get(ctx, id)
	if err != nil {
		return p, fmt.Errorf("restore point %s: %w", id, err)
	}
	if json.Unmarshal(record, &p) != nil || p.Version != pointVersion || p.Messages < 0 {
		return p, fmt.Errorf("restore point %s is not of version %d: %w", id, pointVersion, ErrExpired)
	}
	return p, nil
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

// trimSnapshot trims the snapshot that a row starts with, and reports whether there was one.
func trimSnapshot(t *transcript.Transcript, row *transcript.Row) bool {
	if !row.Blocks[0].IsText(transcript.RoleUser) {
		return false
	}
	found := notes.FindSnapshots(row.Blocks[0].Text())
	if len(found) == 0 || found[0].From > 0 {
		return false
	}
	t.Detach(row.Blocks[0], 0, found[0].To)
	return true
}
