package draft

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
)

// TestMain seeds the property test. Pass -rapid.seed and -rapid.checks to search further.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func drawSession(t *rapid.T) []byte {
	steps := rapid.SampledFrom([][]Step{
		{System("Be careful."), User("Go.")},
		{User("Go.")},
		{Say("").Thinking(Prose("opening", 40)), User("Go.")},
	}).Draw(t, "opening")
	for i := range rapid.IntRange(2, 10).Draw(t, "rounds") {
		id := fmt.Sprint("n", i)
		step := rapid.SampledFrom([]Step{
			Skill("alpha", 200),
			Skill("beta", 200),
			Tool(
				"skill_view",
				"[skill_view] name=alpha (9 chars)\n[SKILL_PRUNED: reload with skill_view(name='alpha')]",
				"name",
				"alpha",
			),
			Tool("bash", Prose(id, 200), "command", "cat a/SKILL.md b/SKILL.md"),
			Tool("read_file", Prose(id, 200), "path", id+".go"),
			Tool("refund", Prose(id, 100), "order", id),
			Tool("read_file", Prose(id, 200)+"\n<system-reminder>Rule "+id+"</system-reminder>", "path", "a.go"),
			Tool("read_file", `{"status":"unchanged"}`, "path", "a.go"),
			User("Request " + id),
			Todos("Ship "+id, "pending"),
		}).Draw(t, "step")
		if rapid.Bool().Draw(t, "thinks") {
			step = step.Thinking(Prose(id, 50))
		}
		steps = Script(steps, step)
	}
	return Render(rapid.SampledFrom(Formats()).Draw(t, "format"), steps)
}

// editAtRandom makes one edit of any kind.
func editAtRandom(t *rapid.T, s *analysis.Session, d *Draft) {
	round := rapid.IntRange(0, s.Rounds()-1).Draw(t, "round")
	result := resultOf(s, round)
	isOutput := result != nil && s.Of(result).Class == analysis.Output
	switch edit := rapid.IntRange(0, 6).Draw(t, "edit"); {
	case edit == 0 && isOutput:
		d.Stub(result, "")
	case edit == 1 && isOutput:
		d.Clip(result, 90)
	case edit == 2 && len(s.Skills) > 0:
		d.PruneSkill(rapid.SampledFrom(s.Skills).Draw(t, "skill"))
	case edit == 3 && round < s.Rounds()-1:
		d.Fold(round)
	case edit == 4:
		d.Summarize(Cut{Before: round}, "## Goal\n"+Prose("goal", 10*round), 100*round, 0)
	case edit == 5 && len(s.Skills) > 0:
		d.RetireMarkers(s.Skills[0])
	case edit == 5:
		d.ShrinkLog(100)
	case round < s.Rounds()-1:
		d.RemoveReasoning(round)
	}
}

func checkSize(t *rapid.T, d *Draft) {
	output := d.Encode()
	// A copy that remembers no measurement has to work the size out from the blocks.
	fresh := *d
	fresh.state.measured = measurement{}
	size := fresh.Size()

	Equal(t, "fits one token less", d.Fits(size-1), false)
	Equal(t, "fits its size", d.Fits(size), true)
	Equal(t, "size", d.Size(), size)
	Equal(t, "the output after asking for the size", string(d.Encode()), string(output))
	const slack = 50 // for rows and headings that the added texts may need
	written := measured(t, output).Tokens() + d.state.room.tokens()
	if written > size || written < size-slack-2*len(d.session.Transcript.Rows) {
		t.Fatalf("the size is %d, but the output has %d tokens", size, written)
	}
}

func TestTheSizeIsAlwaysTrue(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		options := events.Options{
			Rule:     rapid.SampledFrom([]string{"", events.InHandoff, events.Off}).Draw(t, "rule"),
			Snapshot: rapid.SampledFrom([]string{"", events.InHandoff}).Draw(t, "snapshot"),
			Archive:  rapid.Bool().Draw(t, "archive"),
		}
		s, d := draftOf(t, drawSession(t), options, 400)
		checkSize(t, d)
		for range 8 {
			before := string(d.Encode())
			rollBack := d.Checkpoint()
			editAtRandom(t, s, d)
			checkSize(t, d)
			if rapid.IntRange(0, 3).Draw(t, "roll back") == 0 {
				rollBack()
				Equal(t, "the output after a rollback", string(d.Encode()), before)
				checkSize(t, d)
			}
		}
		held := d.Size()
		d.Finish(0)
		checkSize(t, d)
		if d.Size() > held {
			t.Fatalf("writing the log took the size from %d to %d", held, d.Size())
		}
	})
}
