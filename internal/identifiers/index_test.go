package identifiers_test

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/identifiers"
)

func TestAnIndexKeepsItsValuesAndTheirOrderAsItGrows(t *testing.T) {
	t.Parallel()
	const names = 5000
	var index identifiers.Index[int]
	for i := range 2 * names {
		*index.Add(fmt.Append(nil, "name_", i%names)) += i % names
	}
	for i, entry := range index.Entries {
		if entry.Text != fmt.Sprint("name_", i) || *index.Find([]byte(entry.Text)) != 2*i {
			t.Fatalf("entry %d is %v", i, entry)
		}
	}
	if len(index.Entries) != names || index.Find([]byte("name_")) != nil {
		t.Errorf("it has %d entries, or finds a name that was never added", len(index.Entries))
	}
}
