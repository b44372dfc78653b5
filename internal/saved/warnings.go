package saved

import (
	"fmt"

	"github.com/compactd/compactd/internal/rawjson"
)

// warnings collects what a reader could not do, so that nothing is left out in silence.
type warnings struct {
	notes    []string
	reported map[string]bool
	leftOut  leftOut
}

// leftOut adds up the entries that a reader did not understand.
type leftOut struct {
	count, bytes int
	// example describes the largest of them, whose size is exampleBytes.
	example      string
	exampleBytes int
}

// isMostOf reports whether the entries are too many and too large to be a known agent's new bookkeeping.
func (l leftOut) isMostOf(file []byte) bool {
	const aFew = 3
	return l.count > aFew && l.bytes > len(file)/2
}

func (l leftOut) refusal() error {
	return fmt.Errorf("compactd does not understand most of the file, such as its %s, so it may be another agent's; "+
		"send the request as it goes to the provider", l.example)
}

func (w *warnings) add(format string, args ...any) {
	w.notes = append(w.notes, "Warning: "+fmt.Sprintf(format, args...))
}

// unknown reports that an entry is left out because of its type.
func (w *warnings) unknown(entries, kind string, entry rawjson.Value) {
	w.leaveOut(fmt.Sprintf("%s of type %.80q", entries, kind), entry)
}

// noContent reports that a message is left out because its text, if it has any, is not where it belongs.
func (w *warnings) noContent(entry rawjson.Value) {
	w.leaveOut(`messages without "content"`, entry)
}

// leaveOut counts an entry that is left out, and warns once for each name.
func (w *warnings) leaveOut(name string, entry rawjson.Value) {
	w.leftOut.count++
	w.leftOut.bytes += len(entry)
	if len(entry) >= w.leftOut.exampleBytes {
		w.leftOut.example = name
		w.leftOut.exampleBytes = len(entry)
	}
	if w.reported[name] {
		return
	}
	if w.reported == nil {
		w.reported = map[string]bool{}
	}
	w.reported[name] = true
	w.add("%s were left out, because compactd does not know what the model sees of them.", name)
}

func (w *warnings) lostParent(line int) {
	w.add("line %d names a parent that is not in the file; the record before it was used.", line)
}

func (w *warnings) lostKeptMessages() {
	w.add("a compaction names a message that is not in the file; all earlier messages were kept.")
}
