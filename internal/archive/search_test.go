package archive_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/archive"
	. "github.com/compactd/compactd/internal/testkit"
)

var animals = []string{"aardvark", "badger", "capybara"}

// thriceCompacted has 11 calls before each compaction. The first of them finds an animal, and the last stays.
func thriceCompacted(t *testing.T, format string) (m *memory, inputs []string) {
	t.Helper()
	m = newMemory()
	body := Render(format, User("Count the animals."))
	for _, animal := range animals {
		found := Tool("terminal", Prose("a", 300)+"\nfound one "+animal+"\n"+Prose("b", 300), "command", "look")
		body = m.compact(t, Continue(format, body, animal, found, Work(animal, 9, 500),
			Tool("terminal", "all of them sleep", "command", "watch")))
		Lacks(t, string(body), "found one")
		id, err := archive.InputOf(t.Context(), m, body)
		Must(t, err)
		inputs = append(inputs, id)
	}
	return m, inputs
}

func TestASearchCoversAllOfASessionsCompactions(t *testing.T) {
	for _, format := range Formats() {
		m, inputs := thriceCompacted(t, format)
		search := func(query string) string {
			answer, err := archive.Search(t.Context(), m, inputs[2], query)
			Must(t, err)
			return answer
		}
		for i, animal := range animals {
			call := fmt.Sprint("#", 1+11*i)
			Has(t, search("found one "+animal), "]\n"+call+" the result of terminal look:\n", "> found one "+animal)
			Has(t, search(call), "> found one "+animal)
		}
		Has(t, search("count the animals"), "]\n#1 the user said:\n> Count the animals.\n")
		Equal(t, "copies of a call that stayed", strings.Count(search("#11"), "all of them sleep"), 1)
		// The later inputs have this call with a stub, and only the first has its result.
		call, result, _ := strings.Cut(search("#9"), "#9 the result of")
		Has(t, call, "#9 your call of read_file")
		Lacks(t, result, "your call of", "[pruned")
	}
}

func TestASearchSaysWhenTheOldestTurnsHaveExpired(t *testing.T) {
	m, inputs := thriceCompacted(t, "chat")
	delete(m.pieces, inputs[0])
	answer, err := archive.Search(t.Context(), m, inputs[2], "found one")
	Must(t, err)
	Has(t, answer, "> found one badger", "The oldest turns have expired")
	Lacks(t, answer, "found one aardvark")
	_, err = archive.Search(t.Context(), m, inputs[0], "aardvark")
	Equal(t, "with nothing left it fails", errors.Is(err, archive.ErrExpired), true)
}
