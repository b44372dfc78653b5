package batch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

// rollout returns a Codex session.
func rollout(parts ...any) string {
	file := `{"type":"session_meta","payload":{"id":"s"}}` + "\n"
	for item := range rawjson.Trim(Render("responses", parts...)).Get("input").Elements() {
		file += fmt.Sprintf(`{"type":"response_item","payload":%s}`+"\n", item.AppendCompact(nil))
	}
	return file
}

func TestWhatARunInPlaceDoesToAFile(t *testing.T) {
	work, talk := rollout(User("Go."), Work("a", 9, 500)), rollout(User("Go."), Talk("t", 12, 400))
	const late = `{"type":"event_msg","payload":{}}` + "\n"
	for _, c := range []struct {
		name, file string
		threshold  int
		minIdle    time.Duration
		// llm is what the summarizer does, if there is one.
		llm           func(path string) Answer
		first, second string
		grows         bool
	}{
		{"a long session", work, 3000, 0, nil, "pruned", AlreadyDone, true},
		{"one that never fits", work, 50, 0, nil, "over_threshold", AlreadyDone, true},
		{"a short one", work, 90000, 0, nil, "unchanged", AlreadyDone, false},
		{"just written", work, 3000, time.Hour, nil, InUse, InUse, false},
		{"half a line", work + `{"type":`, 3000, 0, nil, InUse, InUse, false},
		{"another kind", `{"agentType":"Explore"}`, 3000, 0, nil, NotSession, NotSession, false},
		{"a failed summary", talk, 3000, 0, func(string) Answer { return Answer{Status: 401} },
			"failed", "failed", false},
		{"written during the run", talk, 3000, 0, func(path string) Answer {
			file, _ := os.ReadFile(path)
			if err := os.WriteFile(path, append(file, late...), 0o600); err != nil {
				t.Error(err)
			}
			return Answer{Text: "## Goal\nTalk.\n## Done\n" + Prose("summary", 80)}
		}, InUse, "", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			url := rig.Server(t)
			config := oneFile(t, url, []byte(c.file))
			config.AsSession, config.InPlace, config.MinIdle = true, true, c.minIdle
			config.Request.Threshold = c.threshold
			path := filepath.Join(config.Dir, "a.json")
			var fleet worker.Config
			if c.llm != nil {
				fleet.Summarizer = rig.Summarizer(t, NewLLM(t, func(Asked) Answer { return c.llm(path) }), llm.Config{})
			}
			rig.Worker(t, url, fleet)
			runOnce := func(want string) string {
				tally, err := Run(rig.Context(t), config)
				file, readErr := os.ReadFile(path)
				Must(t, errors.Join(err, readErr))
				Equal(t, "files", JSON(tally.Files), JSON(map[string]int{want: 1}))
				Equal(t, "still over", tally.StillOver == 1, c.first == "over_threshold")
				return string(file)
			}

			once := runOnce(c.first)
			Equal(t, "the old bytes stay", strings.HasPrefix(once, c.file), true)
			Equal(t, "a compaction is appended", strings.Contains(once, `"compacted"`), c.grows)
			if c.second != "" {
				Equal(t, "a second run changes nothing", runOnce(c.second) == once, true)
			}
		})
	}
}
