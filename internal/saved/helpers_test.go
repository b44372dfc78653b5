package saved_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

// rule is a file, the sketch of the request that it gives, and part of its warning, if it has one.
type rule struct{ name, file, want, warning string }

func checkRules(t *testing.T, rules []rule) {
	t.Helper()
	for _, r := range rules {
		file := parse(t, r.file)
		Equal(t, r.name, sketch(file.Transcripts[0]), r.want)
		warnings := strings.Join(file.Notes[1:], "\n")
		if (warnings == "") != (r.warning == "") || !strings.Contains(warnings, r.warning) {
			t.Errorf("%s: got warnings %q, want %q", r.name, warnings, r.warning)
		}
	}
}

// sketch writes an Anthropic or a Gemini body as role[block, block] role[block].
func sketch(body rawjson.Value) string {
	var rows []string
	for _, names := range [][2]string{{"messages", "content"}, {"contents", "parts"}} {
		for row := range body.Get(names[0]).Elements() {
			var blocks []string
			for block := range row.Get(names[1]).Elements() {
				blocks = append(blocks, sketchBlock(block))
			}
			rows = append(rows, row.Get("role").Text()+"["+strings.Join(blocks, ", ")+"]")
		}
	}
	return strings.Join(rows, " ")
}

func sketchBlock(block rawjson.Value) string {
	call := block.Get("functionCall")
	response := block.Get("functionResponse")
	switch kind := block.Get("type").Text(); {
	case call != nil:
		return "call " + call.Get("id").Text()
	case response != nil:
		return response.Get("id").Text() + "=" + response.Get("response").Get("output").Text()
	case block.Get("thought").Is("true"):
		return "thought " + block.Get("text").Text()
	case kind == "tool_use":
		return "call " + block.Get("id").Text()
	case kind == "tool_result":
		text := block.Get("content").Text()
		for part := range block.Get("content").Elements() {
			text += sketchBlock(part)
		}
		if block.Get("is_error").Is("true") {
			text = "error " + text
		}
		return block.Get("tool_use_id").Text() + "=" + text
	case kind == "thinking":
		return fmt.Sprintf("thought %s(%s)", block.Get("thinking").Text(), block.Get("signature").Text())
	case kind == "image":
		return "<" + block.Get("source").Get("media_type").Text() + " " + block.Get("source").Get("data").Text() + ">"
	case block.Get("text") == nil:
		return "<" + kind + ">"
	}
	// Of a summary, leave out the frame.
	if _, rest, framed := strings.Cut(block.Get("text").Text(), "<summary>\n"); framed {
		return "summary " + strings.TrimSuffix(rest, "\n</summary>")
	}
	return block.Get("text").Text()
}
