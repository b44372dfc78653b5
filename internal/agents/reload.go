package agents

import (
	"regexp"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// reloadCall is a call as markers write it: tool(name='value', other='value').
type reloadCall struct {
	tool string
	args []string // names and values in turn
}

// A value may not end its quotes, its line or the marker, nor start another marker.
var (
	escaper   = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "[", `\x5b`, "]", `\x5d`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\n`, "\n", `\r`, "\r", `\x5b`, "[", `\x5d`, "]")

	argumentPattern = regexp.MustCompile(`([\w.-]+)='((?:[^'\\\n]|\\.)*)'`)
	callPattern     = regexp.MustCompile(`^([^\s()]+)\(((?:` + argumentPattern.String() + `(?:, ?)?)+)\)`)
)

// Escape returns a name as it is written inside a marker.
func Escape(name string) string { return escaper.Replace(name) }

func (c reloadCall) String() string {
	args := make([]string, 0, len(c.args)/2)
	for i := 0; i < len(c.args); i += 2 {
		args = append(args, Escape(c.args[i])+"='"+Escape(c.args[i+1])+"'")
	}
	return Escape(c.tool) + "(" + strings.Join(args, ", ") + ")"
}

func parseReloadCall(text string) (reloadCall, bool) {
	match := callPattern.FindStringSubmatch(text)
	if match == nil {
		return reloadCall{}, false
	}
	call := reloadCall{tool: unescaper.Replace(match[1])}
	for _, argument := range argumentPattern.FindAllStringSubmatch(match[2], -1) {
		call.args = append(call.args, argument[1], unescaper.Replace(argument[2]))
	}
	return call, true
}

func (c reloadCall) object() rawjson.Value {
	object := rawjson.Value("{}")
	for i := 0; i < len(c.args); i += 2 {
		object = object.With(c.args[i], rawjson.Quote(c.args[i+1]))
	}
	return object
}
