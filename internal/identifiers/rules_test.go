package identifiers

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestWhatIsAnIdentifier(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, text, want string }{
		{"symbols", "call readFile or max_size", "readFile max_size"},
		{"paths", "in src/main.go and ../lib/a.go", "src/main.go ../lib/a.go"},
		{"ids", "commit 3fa9c21 fixes BUG-1234 in 123456", "3fa9c21 BUG-1234 123456"},
		{"an ellipsis in front", "...readFile ....env_name ../up.go", "readFile env_name ../up.go"},
		{"punctuation is trimmed", "see main.go. --dry_run readFile...", "main.go dry_run readFile"},
		{"line numbers are trimmed", "12-read_file main.go-34-", "read_file main.go"},
		{"not prose", "Plain well-known WORDS.", ""},
		{"not too short or long", "a.go " + strings.Repeat("a_", MaxLength), ""},
		{"not measurements", "250ms 12345 1234.56ms", ""},
		{"not line ranges, addresses or short checksums", "100-200 0xc000123 ab12cd", ""},
	} {
		var names []string
		for name := range In([]byte(c.text)) {
			names = append(names, string(name))
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.rule, got, c.want)
		}
	}
}

func TestDeclarationFollowsAKeywordOrAReceiver(t *testing.T) {
	t.Parallel()
	for before, want := range map[string]bool{
		"func ":             true,
		"export class ":     true,
		`pass\ndef `:        true,
		"func (s *Server) ": true,
		"":                  false,
		"func":              false,
		"prototype ":        false,
		"if (ready) ":       false,
	} {
		if got := IsDeclaration([]byte(before)); got != want {
			t.Errorf("after %q: got %v, want %v", before, got, want)
		}
	}
}

func TestIndexKeepsOneValueEachInTheOrderFirstSeen(t *testing.T) {
	t.Parallel()
	var index Index[int]
	for _, name := range []string{"b", "a", "b"} {
		*index.Add([]byte(name))++
	}
	if want := []Entry[int]{{"b", 2}, {"a", 1}}; !slices.Equal(index.Entries, want) {
		t.Errorf("got %v, want %v", index.Entries, want)
	}
}

func TestFullIndexTakesNothingNew(t *testing.T) {
	t.Parallel()
	var index Index[int]
	for i := range maxIndexed {
		index.Add([]byte(strconv.Itoa(i)))
	}
	*index.Add([]byte("late")) = 1
	if index.Find([]byte("late")) != nil || index.Find([]byte("0")) == nil {
		t.Error("a full index must keep its old entries, and only those")
	}
}

func TestASentenceBreakIsNoName(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		word, after string
		want        bool
	}{
		{"good.Then", " we", true},
		{"works.Let", "'s", true},
		{"time.Now", "()", false},
		{"rate.Apply", " is", false},
	} {
		if got := IsSentenceBreak([]byte(c.word), []byte(c.after)); got != c.want {
			t.Errorf("%s%s: got %v, want %v", c.word, c.after, got, c.want)
		}
	}
}

func TestAWordPairIsNoPath(t *testing.T) {
	t.Parallel()
	for word, want := range map[string]bool{"read/write": true, "src/a.go": false, "a/b/c": false, "/home": false} {
		if got := IsWordPair([]byte(word)); got != want {
			t.Errorf("%s: got %v, want %v", word, got, want)
		}
	}
}
