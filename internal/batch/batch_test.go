package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/atomicfile"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestTheWalkFindsTranscriptsByExtension(t *testing.T) {
	for name, want := range map[string]string{
		"a.json":          "visited",
		"deep/er/a.JSONL": "visited",
		"a.ndjson":        "visited",
		"a.traj":          "visited",
		"a.txt":           "ignored",
		"._a.json":        "ignored",
		".git/a.json":     "",
		"out/a.json":      "",
		".compactd-batch": "",
	} {
		dir := t.TempDir()
		rig.WriteFile(t, filepath.Join(dir, name), nil)
		found, ignored := walk(t.Context(), dir, filepath.Join(dir, "out"))
		got := strings.Repeat("visited", len(found))
		Equal(t, name, got+strings.Repeat("ignored", ignored), want)
	}
}

func TestTheOutputFolderMayNotHoldTheInput(t *testing.T) {
	t.Chdir(t.TempDir())
	Must(t, os.Mkdir("in", 0o700))
	Must(t, os.Symlink("in", "link"))
	for out, refused := range map[string]bool{"out": false, "in/out": false, "in": true, ".": true, "link": true} {
		_, _, err := resolve("in", out)
		Equal(t, out+" is refused", errors.Is(err, ErrUsage), refused)
	}
}

func TestAFileIsDoneOnlyIfItsOutputStillStands(t *testing.T) {
	r := &run{Config: Config{Out: t.TempDir(), Model: "m"}}
	rig.WriteFile(t, filepath.Join(r.Out, "a"), []byte("123"))
	for _, c := range []struct {
		name    string
		earlier entry
		done    bool
	}{
		{"as it was left", entry{Path: "a", Size: 3}, true},
		{"output deleted", entry{Path: "b", Size: 3}, false},
		{"output cut short", entry{Path: "a", Size: 4}, false},
		{"to be retried", entry{Path: "a", Size: 3, Redo: true}, false},
		{"the same model", entry{Path: "a", Size: 3, Model: new("m")}, true},
		{"a model where there was none", entry{Path: "a", Size: 3, Model: new("")}, false},
	} {
		Equal(t, c.name, r.isDone(c.earlier), c.done)
	}
}

func TestAFileIsLabelledByItsWorstSession(t *testing.T) {
	for statuses, want := range map[string]string{
		"unchanged pruned unchanged": "pruned",
		"summarized pruned":          "summarized",
		"digested over_threshold":    "over_threshold",
		"failed over_threshold":      "failed",
	} {
		var o outcome
		for status := range strings.FieldsSeq(statuses) {
			o.count(status, 0, false)
		}
		Equal(t, statuses, o.label, want)
	}
}

func TestTheJournalSurvivesAKill(t *testing.T) {
	const first = `{"v":1,"path":"a","status":"first"}` + "\n"
	for text, want := range map[string]string{
		"":    "",
		first: "first",
		first + `{"v":1,"path":"a","status":"last"}`: "last",
		first + `{"v":1,"path":"a","sta`:             "first",
	} {
		out := t.TempDir()
		rig.WriteFile(t, filepath.Join(out, journalName), []byte(text))
		halfWritten := rig.WriteFile(t, filepath.Join(out, "sub", atomicfile.TempPrefix+"1"), nil)
		writer, err := openJournal(out, journalName, true)
		Must(t, err)
		Must(t, writer.add(entry{Path: "b", Status: "added"}))
		Must(t, writer.close())

		reader, err := openJournal(out, journalName, false)
		Must(t, err)
		Equal(t, "the old line", reader.earlier["a"].Status, want)
		Equal(t, "the new line", reader.earlier["b"].Status, "added")
		_, err = os.Stat(halfWritten)
		Equal(t, "the half-written output is gone", errors.Is(err, fs.ErrNotExist), true)
	}
}

func TestTheJournalRefusesASecondWriterAndANewerVersion(t *testing.T) {
	out := t.TempDir()
	writer, err := openJournal(out, journalName, true)
	Must(t, err)
	_, err = openJournal(out, journalName, true)
	Has(t, fmt.Sprint(err), "another batch is writing")
	Must(t, writer.close())

	rig.WriteFile(t, filepath.Join(out, journalName), []byte(`{"v":99}`))
	_, err = openJournal(out, journalName, true)
	Has(t, fmt.Sprint(err), "from a newer release")
}

func TestTheCapCountsWhatIsReservedAndThenWhatWasSpent(t *testing.T) {
	s := &spending{limit: 100}
	Equal(t, "60 of 100", s.reserve(60), true)
	Equal(t, "60 more", s.reserve(60), false)
	s.correct(60, 40)
	Equal(t, "60 more, after the first cost only 40", s.reserve(60), true)
	s.correct(60, 90)
	Equal(t, "a free file, past the cap", s.reserve(0), true)
	Equal(t, "with no cap", new(spending).reserve(1<<30), true)
}

func TestFiveFailedSummariesInARowAreAnOutage(t *testing.T) {
	results := map[rune]*client.Result{
		'F': {LLMError: "llm_unavailable: down"},
		'R': {LLMError: "llm_refused: no"},
		'N': {LLMError: "no_summarizer: none"},
		'S': {Status: client.StatusSummarized},
		'P': {Status: client.StatusPruned},
	}
	for sequence, outage := range map[string]bool{
		"FFFF":   false,
		"FFFFF":  true,
		"FFFFSF": false,
		"FFFFPF": true,
		"RRRRR":  false,
		"NNNNN":  false,
	} {
		var s spending
		var err error
		for _, letter := range sequence {
			err = s.observe(results[letter])
		}
		Equal(t, sequence, err != nil, outage)
	}
}

func TestASecondRunDoesOnlyWhatChanged(t *testing.T) {
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{})
	work := func(tag string) []byte { return Render("chat", User("Go."), Work(tag, 9, 500)) }
	for _, c := range []struct {
		name   string
		change func(*Config)
		want   string
	}{
		{"nothing", func(*Config) {}, AlreadyDone},
		{"a label for traces", func(c *Config) { c.Request.BatchID = "other" }, AlreadyDone},
		{"a setting", func(c *Config) { c.Request.Target = 1400 }, "pruned"},
		{"the file", func(c *Config) { rig.WriteFile(t, filepath.Join(c.Dir, "a.json"), work("b")) }, "pruned"},
	} {
		config := Config{Dir: t.TempDir(), Out: t.TempDir(), Client: rig.Client(t, url)}
		config.Request.Threshold = 3000
		rig.WriteFile(t, filepath.Join(config.Dir, "a.json"), work("a"))
		rig.WriteFile(t, filepath.Join(config.Dir, "bad.json"), []byte("nonsense"))
		_, err := Run(rig.Context(t), config)
		Must(t, err)

		c.change(&config)
		tally, err := Run(rig.Context(t), config)
		Must(t, err)
		Equal(t, "after changing "+c.name, JSON(tally.Files), JSON(map[string]int{c.want: 1, "failed": 1}))
	}
}
