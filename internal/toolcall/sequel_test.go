package toolcall

import (
	"strings"
	"testing"

	kit "github.com/compactd/compactd/internal/testkit"
)

func TestANoticeAnnouncesAnEndInItsOwnWords(t *testing.T) {
	t.Parallel()
	for notice, want := range map[string]string{
		"<task-notification><status>failed</status><summary>exit 2</summary>": "returned: exit 2",
		"Not user input.\n<task-notification><status>killed</status>":         "returned: killed",

		"<subagent_notification>a1 ended":         "returned: <subagent_notification>a1 ended",
		"[IMPORTANT: Background process 7 ended]": "returned: [IMPORTANT: Background process 7 ended]",

		"The background process has ended.":                 "",
		strings.Repeat("log ", 600) + "<task-notification>": "",
	} {
		kit.Equal(t, notice, IsEndNotice([]byte(notice)), want != "")
		if want != "" {
			kit.Equal(t, notice, Announced([]byte(notice)), Outcome{Ending: Unclear, Text: want})
		}
	}
}

func TestOnlyAKillThatWorkedStopsACall(t *testing.T) {
	t.Parallel()
	started := Outcome{Ending: Running, Handle: "4821"}
	for _, c := range []struct {
		later  Use
		result string
		stops  bool
	}{
		{shell("kill 4821"), "", true},
		{shell("kill -9 4821"), "Exit code 0", true},
		{describe("KillShell", `{"shell_id":"4821"}`), "Killed", true},
		{shell("kill 4821"), "Exit code 1\nNo such process", false},
		{shell("kill 4821"), "The user denied it", false},
		{shell("kill -0 4821"), "", false},
	} {
		seen := Judge(c.later, Result{Text: []byte(c.result)})
		outcome, changed := Sequel(shell("make"), started, c.later, seen)
		kit.Equal(t, c.later.Subject+": "+c.result, changed && strings.HasPrefix(outcome.Text, wordStopped), c.stops)
		if c.stops {
			kit.Equal(t, c.later.Subject, strings.Join(c.later.Handles, " "), "4821")
		}
	}
}
