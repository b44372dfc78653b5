package agents

import (
	"regexp"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// ReloadCall is a call as markers write it: tool(name='value', other='value').
type ReloadCall struct {
	Tool string
	Args []Argument
}

// Argument is one argument of a [ReloadCall].
type Argument struct{ Name, Value string }

// A value may not end its quotes, its line or the marker, nor start another marker.
var (
	escaper   = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "[", `\x5b`, "]", `\x5d`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\n`, "\n", `\r`, "\r", `\x5b`, "[", `\x5d`, "]")

	argumentPattern = regexp.MustCompile(`([\w.-]+)='((?:[^'\\\n]|\\.)*)'`)
	callPattern     = regexp.MustCompile(`^([^\s()]+)\(((?:` + argumentPattern.String() + `(?:, ?)?)+)\)`)
)

// Escape returns a name as it is written inside a marker.
func Escape(name string) string { return escaper.Replace(name) }

func (c ReloadCall) String() string {
	args := make([]string, len(c.Args))
	for i, arg := range c.Args {
		args[i] = Escape(arg.Name) + "='" + Escape(arg.Value) + "'"
	}
	return Escape(c.Tool) + "(" + strings.Join(args, ", ") + ")"
}

// ParseReloadCall reads the call at the start of text. It has at least one argument.
func ParseReloadCall(text string) (ReloadCall, bool) {
	match := callPattern.FindStringSubmatch(text)
	if match == nil {
		return ReloadCall{}, false
	}
	call := ReloadCall{Tool: unescaper.Replace(match[1])}
	for _, arg := range argumentPattern.FindAllStringSubmatch(match[2], -1) {
		call.Args = append(call.Args, Argument{arg[1], unescaper.Replace(arg[2])})
	}
	return call, true
}

// JSON returns the arguments as a model would send them.
func (c ReloadCall) JSON() rawjson.Value {
	object := rawjson.Value("{}")
	for _, arg := range c.Args {
		object = object.With(arg.Name, rawjson.Quote(arg.Value))
	}
	return object
}
