package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

// session describes a generated coding session: reads, edits and test runs, with results of so many lines.
type session struct{ rounds, lines, skills int }

// bytesPerRound is about what a round of 40 lines takes.
const bytesPerRound = 2200

func (s session) render(format string) []byte { return Render(format, s.steps()) }

func (s session) steps() []Step {
	random := rand.New(rand.NewPCG(1, 2))
	steps := Script(
		System(Prose("system", 300)),
		User("Make the order tests pass."),
		Todos("Fix the totals", "in_progress", "Run all tests", "pending"),
	)
	for i := range s.skills {
		steps = append(steps, Skill(fmt.Sprint("skill-", i), 300))
	}
	for i := range s.rounds {
		path := fmt.Sprintf("internal/shop/part%d/orders_%d.go", i%7, i)
		switch i % 4 {
		case 0:
			steps = append(
				steps,
				Tool(
					"terminal",
					code(random, s.lines)+"ok",
					"command",
					fmt.Sprintf("go test ./internal/shop/part%d -run Order%d", i%7, i),
				).Thinking(
					Prose(path, 80),
				),
			)
		case 1:
			steps = append(
				steps,
				Tool(
					"patch",
					`{"success": true}`,
					"path",
					path,
					"old_string",
					code(random, s.lines/4),
					"new_string",
					code(random, s.lines/2),
				).Saying(
					Prose(path, 20),
				),
			)
		default:
			steps = append(steps, Tool("read_file", code(random, s.lines), "path", path))
		}
		if i%50 == 20 {
			steps = append(steps, Say(Prose(path, 40)), User("Go on with "+path+"."))
		}
	}
	return steps
}

// unattended is a session that never hears from its user again,
// so that the words beside folded calls all join in one row.
func unattended(rounds int) []Step {
	steps := Work("a", rounds, 60)
	for i := range steps {
		steps[i].Text = "Let me look at it."
	}
	return Script(User("Go."), steps)
}

// sharedSkills loads skills in pairs, so that their markers can only go in the handoff.
func sharedSkills(calls int) []Step {
	steps := Script(User("Go."))
	for i := range calls {
		steps = append(
			steps,
			Tool(
				"terminal",
				Prose(fmt.Sprint(i), 200),
				"command",
				fmt.Sprintf("cat skills/a%d/SKILL.md skills/b%d/SKILL.md", i, i),
			),
		)
	}
	return Script(steps, User("Now the orders."), Work("a", 6, 50))
}

// code returns lines with the escapes and the names that source code has.
func code(random *rand.Rand, lines int) string {
	nouns := strings.Fields(
		"order total price stock refund basket invoice parcel carrier coupon ledger region tax item rate batch",
	)
	name := func() string {
		second := nouns[random.IntN(len(nouns))]
		return nouns[random.IntN(len(nouns))] + strings.ToUpper(second[:1]) + second[1:]
	}
	var text strings.Builder
	for range lines {
		switch random.IntN(4) {
		case 0:
			fmt.Fprintf(&text, "func %s%d(ctx context.Context) error {\n", name(), random.IntN(50))
		case 1:
			fmt.Fprintf(
				&text,
				"\t\treturn fmt.Errorf(\"cannot read the %s: %%w\", err)\n",
				nouns[random.IntN(len(nouns))],
			)
		case 2:
			fmt.Fprintf(&text, "\tif %s, err := s.%s(%d); err != nil {\n", name(), name(), random.IntN(1000))
		default:
			fmt.Fprintf(&text, "\t// %s\n", strings.TrimSpace(Prose(name(), 7)))
		}
	}
	return text.String()
}

// A benchmark of inputs that the pre-pass gave up on would measure something else.
func TestGeneratedSessionsArePrunedToAQuarter(t *testing.T) {
	for _, in := range generatedOf(t, 100e3) {
		if result := compact(t, in); result.Status != events.Pruned || len(in.data) < 75e3 || len(in.data) > 125e3 {
			t.Errorf("%s: %d bytes ended as %s", result.Format, len(in.data), result.Status)
		}
	}
}
