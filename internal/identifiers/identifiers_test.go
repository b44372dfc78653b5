package identifiers

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestCandidatesAreThoseThatAPatternFinds(t *testing.T) {
	t.Parallel()
	word, odd := regexp.MustCompile(`[\w./-]+`), regexp.MustCompile(`^.+[A-Z0-9_./]`)
	pieces := []string{"a", "bc", "D", "7", "_", "/", "-", " ", " ", `\`, "é"}
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		var text string
		for range random.IntN(60) {
			text += strings.Repeat(pieces[random.IntN(len(pieces))], 1+random.IntN(1<<random.IntN(8))/8)
		}
		var got [][]int
		for start, end := range candidates([]byte(text)) {
			got = append(got, []int{start, end})
		}
		want := slices.DeleteFunc(word.FindAllStringIndex(text, -1), func(at []int) bool {
			return at[1]-at[0] < MinLength || !odd.MatchString(text[at[0]:at[1]])
		})
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestIdentifiersLeaveOutTheLettersOfEscapes(t *testing.T) {
	t.Parallel()
	for escaped, want := range map[string]string{
		`one\nread_file\tTwo_words\nPlain`:  "read_file Two_words",
		`{\"out\":\"a\\nread_file\"}`:       "read_file",
		`\u00e9max_size \u4e2d`:             "max_size",
		`C:\\src\\new_file.go`:              "new_file.go",
		`a:88:\\trow.Tax Error:\\tmax_size`: "row.Tax max_size",
		`in\nD:\\new_file.go`:               "new_file.go",
		`\\up max_size`:                     "max_size",
	} {
		var got []string
		for name := range In([]byte(escaped)) {
			got = append(got, string(name))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", escaped, got, want)
		}
	}
}
