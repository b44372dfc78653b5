// Package splice joins a compacted transcript to the messages that arrived while it was being made.
package splice

import (
	"errors"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// ErrChanged means that the messages which a result stands for are not the ones that the agent now has.
var ErrChanged = errors.New("the messages that the result covers have changed since they were sent; compact again")

// Compacted is the output of a compaction, with the count and fingerprint of the messages that it replaces.
type Compacted struct {
	// Output is nil if the compaction changed nothing.
	Output       []byte
	Format       transcript.Format
	Messages     int
	Fingerprint  string
	KeepThinking bool
}

// Join returns current with the covered messages replaced by the output.
func (c Compacted) Join(current []byte) ([]byte, error) {
	if c.Format == transcript.Chat {
		c.Format = "" // plain text passes for Chat, and the new messages may show otherwise
	}
	now, err := read(current, c.Format)
	if err != nil {
		return nil, err
	}
	if len(now.Rows) < c.Messages || now.Fingerprint(c.Messages) != c.Fingerprint {
		return nil, ErrChanged
	}
	if c.Output == nil {
		return current, nil
	}
	out, err := transcript.ParseStored(c.Output, now.Format)
	if err != nil {
		return nil, err
	}
	compacted := transcript.RawRows(out.Rows)
	added := transcript.RawRows(now.Rows[c.Messages:])
	if now.Format == transcript.Anthropic {
		marks := cacheMarks(now.Rewrite(slices.Concat(compacted, added), out.System()))
		removeCacheMarks(compacted, marks-transcript.MaxCacheMarks)
	}
	joined, err := read(now.Rewrite(slices.Concat(compacted, added), out.System()), now.Format)
	if err != nil {
		return nil, err
	}

	var layout transcript.Layout
	for _, row := range joined.Rows[len(compacted):] {
		for _, b := range row.Blocks {
			if b.Signed && !c.KeepThinking {
				joined.Remove(b) // its signature covers the earlier messages, which have changed
			}
		}
	}
	if len(added) > 0 && now.Rows[c.Messages-1].Role != transcript.RoleUser &&
		joined.Rows[len(compacted)].Role == transcript.RoleUser {
		// The output may end with a user row that holds the todo snapshot, and roles must still alternate.
		layout.Seam = joined.Rows[len(compacted)]
	}
	if len(added) > 0 && joined.Rows[len(compacted)-1].Role == transcript.RoleSystem {
		// A system row that was moved to the end of the output may have to move on.
		layout.Seam = joined.Rows[len(compacted)]
	}
	return joined.Encode(layout), nil
}

func read(data []byte, format transcript.Format) (*transcript.Transcript, error) {
	t, err := transcript.ParseStored(data, format)
	if err == nil {
		t.Measure()
	}
	return t, err
}

// cacheMarks counts a body's cache marks. Agents move theirs to the newest messages
// each turn, while the output still has them where they were.
func cacheMarks(body rawjson.Value) (marks int) {
	for name, text := range body.Strings() {
		if string(name) == "type" && text.Is(`"ephemeral"`) {
			marks++
		}
	}
	return marks
}

// removeCacheMarks takes up to excess marks off the rows, oldest first.
func removeCacheMarks(rows []rawjson.Value, excess int) {
	for i := 0; i < len(rows) && excess > 0; i++ {
		if cacheMarks(rows[i]) == 0 {
			continue
		}
		parts := slices.Collect(rows[i].Get("content").Elements())
		for k, part := range parts {
			if excess > 0 && part.Get("cache_control").IsObject() {
				parts[k] = part.Without("cache_control")
				excess--
				rows[i] = rows[i].With("content", rawjson.Array(parts))
			}
		}
	}
}
