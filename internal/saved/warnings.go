package saved

import "fmt"

// warnings collects what a reader could not do, so that nothing is left out in silence.
type warnings struct {
	notes    []string
	reported map[string]bool
}

func (w *warnings) add(format string, args ...any) {
	w.notes = append(w.notes, "Warning: "+fmt.Sprintf(format, args...))
}

// unknown reports that entries of a type are left out, once for each type.
func (w *warnings) unknown(entries, kind string) {
	name := fmt.Sprintf("%s of type %.80q", entries, kind)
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
