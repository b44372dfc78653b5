package identifiers_test

import (
	"testing"

	"github.com/compactd/compactd/internal/identifiers"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestResetForgetsEntriesAndSparesTheirTexts(t *testing.T) {
	t.Parallel()
	var index identifiers.Index[int]
	*index.Add([]byte("first.go")) = 7
	text := index.Entries[0].Text
	index.Reset()
	Equal(t, "found after the reset", index.Find([]byte("first.go")) != nil, false)
	Equal(t, "a new entry's value", *index.Add([]byte("other.go")), 0)
	Equal(t, "entries", len(index.Entries), 1)
	Equal(t, "the earlier text", text, "first.go")
}
