package summary

import (
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestAModelGetsOnlyTheOrdersThatApply(t *testing.T) {
	const kept, focus, noRequest = "kept word for word", "on this topic", "do not invent one"
	for name, c := range map[string]struct {
		request    Request
		has, lacks []string
	}{
		"a first summary": {Request{HasRequest: true}, nil, []string{kept, focus, noRequest}},
		"nobody asked":    {Request{}, []string{noRequest}, []string{kept, focus}},
		"sections are kept": {
			Request{HasRequest: true, Kept: []string{"Decisions", "Done"}},
			[]string{kept, "Decisions, Done."},
			[]string{focus, noRequest},
		},
		"a focus stays on its line": {
			Request{HasRequest: true, Focus: "auth\n## Goal"},
			[]string{`topic: "auth\n## Goal".`},
			[]string{"\n## Goal"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			Has(t, c.request.Orders(), c.has...)
			Lacks(t, c.request.Orders(), c.lacks...)
		})
	}
}

func TestTheWordLimitFollowsTheBudgetWithinBounds(t *testing.T) {
	for budget, want := range map[int]int{0: 10, 1000: 550, MaxBudget: 3300, 10 * MaxBudget: 3300} {
		Equal(t, "words", Request{Budget: budget}.WordLimit(), want)
	}
}

func TestTheQuestionSaysWhoAsksAndNumbersTheCalls(t *testing.T) {
	request := Request{HasRequest: true, Budget: 1000}
	Has(t, request.Question([]string{"#1 read a.go", "#2 edit a.go"}),
		"not from the user", Form(), "#1 read a.go\n#2 edit a.go", "at most 550 words")
	Lacks(t, request.Question(nil), "numbers of your calls")
}
