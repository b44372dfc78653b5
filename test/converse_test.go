package test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestPublisherCompactsConverseAndKeepsWhatBedrockNeeds(t *testing.T) {
	t.Parallel()
	const (
		point = `{"cachePoint":{"type":"default"}}`
		guard = `{"guardContent":{"text":{"text":"Check this."}}}`
		image = `{"image":{"format":"png","source":{"bytes":"QUJD"}}}`
		round = `{"role":"assistant","content":[` +
			`{"toolUse":{"toolUseId":"c%d","name":"lookup","input":{"n":%[1]d}}}]},` +
			`{"role":"user","content":[{"toolResult":{"toolUseId":"c%[1]d","content":[{"json":{"rows":%q}},%s]}}%s]}`
	)
	rows := []string{`{"role":"user","content":[{"text":"Go."},` + guard + `]}`}
	for i := range 30 {
		mark := map[int]string{3: "," + point, 29: "," + point}[i]
		rows = append(rows, fmt.Sprintf(round, i, Prose(fmt.Sprint(i), 400), image, mark))
	}
	system := `"system":[{"text":"Be brief."},` + point + `]`
	tools := `"toolConfig":{"tools":[{"toolSpec":{"name":"lookup","inputSchema":{"json":{}}}},` + point + `]}`
	body := `{` + system + `,"messages":[` + strings.Join(rows, ",") + `],` + tools + `}`
	in := rig.TempFile(t, []byte(body))

	for _, threshold := range []string{"--threshold=12000", "--threshold=4000"} {
		out := rig.Publisher(t, "compact", in, threshold, "--rule=handoff").Exits(t, 0).Out
		Has(t, out, system, tools, guard, JSON(Prose("29", 400))+`}},`+image+`]}},`+point)
		Lacks(t, out, JSON(Prose("3", 400)), `"type":"text"`, "cache_control", `"content":[`+point)
		Equal(t, "at most four cache points", strings.Count(out, point) <= 4, true)
		for flaw, n := range Read([]byte(out)).Flaws() {
			Equal(t, flaw, n, 0)
		}
	}
}
