package offline

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestABudgetDecidesWhenAndTheThresholdHowFar(t *testing.T) {
	request := client.Request{Transcript: Render("chat", User("Go."), Work("w", 40, 500)), Threshold: 3000}
	plain, err := Replay(t.Context(), request, Setting{Budget: 3000})
	Must(t, err)
	roomy, err := Replay(t.Context(), request, Setting{Budget: 8000})
	Must(t, err)
	Equal(t, "the prompt grows to the budget", 7000 < roomy.Peak && roomy.Peak <= 8000, true)
	Equal(t, "compactions are further apart", *roomy.FewestTurnsBetween > *plain.FewestTurnsBetween, true)
	// A round has under 600 tokens, and each compaction frees at least 5,000.
	Equal(t, "each frees the difference", *roomy.FewestTurnsBetween >= 5000/600, true)

	never, err := Replay(t.Context(), request, Setting{Budget: 1e6})
	Must(t, err)
	Equal(t, "no gap without compactions", never.FewestTurnsBetween, nil)
	Equal(t, "the cost of never compacting", never.Cost, plain.UncompactedCost)
}

func TestAPromptReadsWhatItSharesAndWritesTheRest(t *testing.T) {
	for name, c := range map[string]struct {
		size, shared int
		want         float64
	}{
		"it only grew":        {1200, 1000, 100 + 250},
		"its end was changed": {600, 200, 20 + 500},
		"nothing is shared":   {600, 0, 750},
	} {
		b := bill{size: 1000}
		b.send(1.25)
		b.rewrite(c.size, c.shared)
		b.send(1.25)
		Equal(t, name, b.cost, 1250+c.want)
	}
}

func TestPromptsShareTheirStartUpToTheFirstChange(t *testing.T) {
	parse := func(parts ...any) *transcript.Transcript {
		parsed, err := transcript.Parse(Render("anthropic", parts...), "anthropic")
		Must(t, err)
		parsed.Measure()
		return parsed
	}
	start := Script(System("Be brief."), User("Go."))
	last := parse(start, Say("Done."))
	for name, c := range map[string]struct {
		next *transcript.Transcript
		want int
	}{
		"a message was added":       {parse(start, Say("Done."), User("More.")), last.Tokens()},
		"a message changed":         {parse(start, Say("No."), User("More.")), parse(start).Tokens()},
		"the system prompt changed": {parse(System("Be bold."), User("Go."), Say("Done.")), last.ToolTokens()},
	} {
		Equal(t, name, sharedTokens(last.System(), transcript.RawRows(last.Rows), c.next), c.want)
	}
}

func TestThresholdsAreRoundAndDistinct(t *testing.T) {
	for size, want := range map[int]string{128_000: "[51000 64000 110000]", 777: "[310 380 690]", 1: "[1]"} {
		Equal(t, fmt.Sprint(size), fmt.Sprint(spread(size, 40, 50, 90)), want)
	}
}

func TestWhichThresholdIsRecommended(t *testing.T) {
	for name, c := range map[string]struct {
		low, high Replayed
		want      int
	}{
		"the cheaper":              {Replayed{Cost: 100}, Replayed{Cost: 111}, 1},
		"the higher, if close":     {Replayed{Cost: 100}, Replayed{Cost: 110}, 2},
		"summaries count":          {Replayed{Cost: 100, SummaryCost: 90}, Replayed{Cost: 150}, 2},
		"not one that overflows":   {Replayed{Cost: 100, TurnsOverBudget: 1}, Replayed{Cost: 200}, 2},
		"not one that is restless": {Replayed{FewestTurnsBetween: new(9)}, Replayed{Cost: 200}, 2},
		"ten turns are enough":     {Replayed{FewestTurnsBetween: new(10)}, Replayed{Cost: 200}, 1},
		"the calmer of two restless": {
			Replayed{Cost: 200, FewestTurnsBetween: new(4)}, Replayed{FewestTurnsBetween: new(2)}, 1,
		},
		"none if all overflow":      {Replayed{TurnsOverBudget: 1}, Replayed{TurnsOverBudget: 1}, 0},
		"none if nothing is tested": {Replayed{Budget: 99}, Replayed{Budget: 99}, 0},
	} {
		replays := []Replayed{c.low, c.high}
		for i := range replays {
			replays[i].Threshold = i + 1
			replays[i].UncompactedPeak = 50
		}
		got, _ := recommend(replays)
		Equal(t, name, got, c.want)
	}
}
