package pipeline_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

// Each template is a few rows. In it, ID stands for a fresh id, TEXT for filler of a random size,
// and KEEP for a word that must survive every compaction.
var (
	anthropicRows = []string{
		anthropicCall("read_file", `"TEXT"`, ""),
		anthropicCall("read_file", `"TEXT\n\n<system-reminder>KEEP</system-reminder>"`, ""),
		anthropicCall("bash", `"TEXT"`, `,{"type":"text","text":"<system-reminder>KEEP</system-reminder>"}`),
		anthropicCall("bash", `"TEXT"`, "") + `,{"role":"system","content":"KEEP"}`,
		anthropicCall("bash", `"TEXT"`, "") + `,{"role":"system","content":"The same note as ever."}`,
		anthropicCall("bash", `"TEXT"`, "") + `,{"role":"system","content":"KEEP","output_config":{"effort":"low"}}`,
		anthropicCall("ToolSearch", `[{"type":"tool_reference","tool_name":"KEEP"}]`, ""),
		anthropicCall("build", `"started","status":"running"`, "") +
			`,{"role":"assistant","content":"TEXT"},{"role":"user","content":[` +
			`{"type":"tool_result","tool_use_id":"ID","content":"TEXT","status":"completed"}]}`,
		`{"role":"assistant","content":[{"type":"mcp_tool_use","id":"ID","name":"create_issue","input":{}},` +
			`{"type":"mcp_tool_result","tool_use_id":"ID","content":"TEXT"},{"type":"text","text":"Filed."}]},` +
			`{"role":"user","content":"TEXT"}`,
		`{"role":"assistant","content":[{"type":"later_invention","value":"KEEP"},{"type":"text","text":"TEXT"}]},` +
			`{"role":"user","content":[{"type":"text","text":"TEXT"},{"type":"hologram","value":"KEEP"}]}`,
		`{"role":"assistant","content":"TEXT"},{"role":"user","content":"TEXT"}`,
	}
	responsesRows = []string{
		`{"type":"function_call","call_id":"ID","name":"read_file","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"ID","output":"TEXT"}`,
		`{"type":"reasoning","id":"rID","summary":[],"encrypted_content":"c2VhbGVk"},` +
			`{"type":"shell_call","id":"sID","call_id":"ID","action":{"commands":["make"]}},` +
			`{"type":"shell_call_output","call_id":"ID",` +
			`"output":[{"stdout":"TEXT","stderr":"","outcome":{"type":"exit","exit_code":0}}]}`,
		`{"type":"apply_patch_call","call_id":"ID","operation":{"type":"update_file","path":"a","diff":"TEXT"}},` +
			`{"type":"apply_patch_call_output","call_id":"ID","status":"completed","output":"TEXT"}`,
		`{"type":"custom_tool_call","call_id":"ID","name":"exec","input":"await tools.exec_command({cmd: 'ls'})"},` +
			`{"type":"custom_tool_call_output","call_id":"ID","output":[{"type":"input_text","text":"TEXT"}]}`,
		`{"type":"reasoning","id":"rID","summary":[]},{"type":"web_search_call","id":"wID","status":"completed"},` +
			`{"role":"assistant","content":"TEXT"},{"role":"user","content":"TEXT"}`,
		`{"type":"configuration_update","reasoning":{"effort":"KEEP"}}`,
		`{"type":"additional_tools","role":"developer","tools":[{"type":"custom","name":"KEEP"}]}`,
		`{"type":"later_invention","value":"KEEP"}`,
		`{"role":"developer","content":"KEEP"}`,
		`{"role":"assistant","content":"TEXT"},{"role":"user","content":"TEXT"}`,
	}
)

func anthropicCall(tool, result, then string) string {
	return `{"role":"assistant","content":[{"type":"tool_use","id":"ID","name":"` + tool + `","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"ID","content":` + result + `}` + then + `]}`
}

// The pipeline fails a job whose output breaks a provider's rule, so a status that is not "failed" covers those.
func TestStateAndUnknownItemsSurviveSuccessiveCompactions(t *testing.T) {
	t.Parallel()
	for list, templates := range map[string][]string{"messages": anthropicRows, "input": responsesRows} {
		t.Run(list, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				request, config := drawSettings(t)
				request.Transcript = []byte(`{"system":"Be careful.","` + list + `":[{"role":"user","content":"Go."}]}`)
				var kept []string
				for pass := range 3 {
					rows := rawjson.Value(request.Transcript).Get(list)
					rows = rows[: len(rows)-1 : len(rows)-1]
					for i := range rapid.IntRange(1, 12).Draw(t, "rounds") {
						id := fmt.Sprint("p", pass, "n", i, "x")
						// Texts that differ only in numbers would be taken for copies of one.
						keep := "keep-" + string(rune('a'+pass)) + string(rune('a'+i))
						text := rawjson.Quote(Prose(id, rapid.SampledFrom([]int{5, 100, 600}).Draw(t, "words"))).Inner()
						template := rapid.SampledFrom(templates).Draw(t, "rows")
						rows = append(rows, ","+strings.NewReplacer("ID", id, "TEXT", string(text), "KEEP",
							keep).Replace(template)...)
						if strings.Contains(template, "KEEP") {
							kept = append(kept, keep)
						}
					}
					request.Transcript = rawjson.Value(request.Transcript).With(list, append(rows, ']'))
					result, err := pipeline.Compact(t.Context(), &request, config)
					Must(t, err)
					if result.Status == events.Failed || !json.Valid(result.Transcript) {
						t.Fatalf("%s\n%s", result.Reason, request.Transcript)
					}
					Has(t, string(result.Transcript), kept...)
					request.Transcript = result.Transcript
				}
			})
		})
	}
}
