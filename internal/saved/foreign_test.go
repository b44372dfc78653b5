package saved_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/saved"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// numbered repeats a line, with its number in place of each #.
func numbered(line string) (lines string) {
	for i := range 8 {
		lines += strings.ReplaceAll(line, "#", strconv.Itoa(10+i)) + "\n"
	}
	return lines
}

func TestAnotherAgentsFileIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	const noContent = `its messages without "content"`
	claudeStart := claudeLine("1", "", "user", "go", "")
	for _, c := range []struct{ file, want string }{
		{`{"type":"system","content":"a"}` + numbered(`{"type":"user","content":"b"}`), "Grok CLI"},
		{numbered(`{"uuid":"#","parentUuid":null,"type":"user","message":{"parts":[{"text":"a"}]}}`), "Qwen Code"},
		{numbered(`{"kind":"request","parts":[{"part_kind":"user-prompt","content":"a"}]}`), "Pydantic AI"},
		{`{"history":[{"role":"user","text":"a"}]}`, `its text is in "text"`},
		{claudeStart + numbered(`{"uuid":"#","type":"step","seen":"a"}`), `its records of type "step"`},
		{claudeStart + numbered(`{"uuid":"#","type":"assistant","message":{"text":"a"}}`), noContent},
		{`{"uuid":"1","type":"user","message":{"text":"a"}}`, noContent},
		{`{"type":"session"}` + numbered(`{"type":"message","role":"user","content":"a"}`), noContent},
		{`{"type":"session_start"}` + numbered(`{"type":"message","message":{"text":"a"}}`), noContent},
		{geminiStart + numbered(`{"id":"#","type":"user","text":"a"}`), noContent},
		{numbered(`{"type":"turn","payload":{"text":"a"}}`), `its records of type "turn"`},
	} {
		file, err := saved.Parse([]byte(c.file))
		if err == nil {
			_, err = transcript.Parse(file.Transcripts[0], "")
		}
		Has(t, fmt.Sprint(err), c.want)
	}
}

func TestWhatOnlyResemblesAKnownFileLosesNoText(t *testing.T) {
	t.Parallel()
	checkRules(t, []rule{
		{"a checkpoint before an edit",
			`{"history":[{"type":"user","text":"shown"}],"clientHistory":[{"role":"user","parts":[{"text":"sent"}]}]}`,
			"user[sent]", ""},
		{"records without parents", `{"uuid":"1","type":"user","message":{"content":"go"}}
			{"uuid":"2","type":"user","parent_tool_use_id":"a","message":{"content":"to a subagent"}}
			{"uuid":"3","type":"assistant","message":{"content":"ok"}}`, "user[go] assistant[ok]", ""},
		{"many small unknown records",
			claudeLine("1", "", "user", strings.Repeat("a", 200), "") + numbered(`{"type":"memo"}`),
			"user[" + strings.Repeat("a", 200) + "]", `records of type "memo"`},
	})
}
