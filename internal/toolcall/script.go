package toolcall

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
)

// scriptArg names a script where a call is written with named arguments, as in a marker.
const scriptArg = "input"

// scriptSource returns the JavaScript of a script tool's call. Other agents have a tool of that name for commands.
func scriptSource(args rawjson.Value) (string, bool) {
	if args.IsObject() && rawjson.Check(args) == nil {
		source := args.Get(scriptArg)
		return source.Text(), source.IsString()
	}
	return string(args), true
}

// weights orders the effects by which of them describes a script that has several.
var weights = [...]int{Think: 1, Plan: 2, Lookup: 3, Read: 4, Recall: 5, Write: 6, Run: 7, Delegate: 8, Ask: 9,
	Unknown: 10, Act: 11}

// describeScript combines the calls that a script makes.
func describeScript(source string) Use {
	calls := callsIn(source)
	if len(calls) == 0 {
		return Use{Effect: Unknown, Subject: shortSubject(source), isScript: true}
	}
	// A script that makes several calls may print the exit codes of only some.
	all := Use{Effect: Think, Nested: calls, isScript: true, hidesExit: len(calls) > 1}
	var subjects []string
	for _, call := range calls {
		use, subject := describeNested(call, source)
		if call.Conditional {
			use.Written = nil // nothing shows that the script got there
			if use.Effect == Write {
				use.Effect = Run
			}
		}
		if use.Effect == Act && all.Effect != Act {
			subjects = slices.Insert(subjects, 0, subject) // so that a short label shows it
		} else if use.Effect != Plan || len(calls) == 1 {
			subjects = append(subjects, subject)
		}
		all.include(use)
	}
	if all.Effect == Ask && len(calls) > 1 {
		all.Effect = Unknown // not all of the result is the user's words
	}
	all.Subject = shortSubject(strings.Join(subjects, "; "))
	return all
}

// describeNested also returns the words for the call in the script's subject.
func describeNested(call NestedCall, source string) (Use, string) {
	use := describeCall(call.Tool, call.Args)
	effect, _ := effectOf(call.Tool)
	needsArguments := effect == Run || effect == Write || call.Tool == ""
	if call.Computed && needsArguments && !use.isCommand && use.Effect != Write {
		return Use{Effect: Unknown, isCommand: effect == Run}, shortSubject(source)
	}
	if use.isCommand && !use.isScript {
		return use, use.Subject
	}
	return use, strings.TrimSpace(call.Tool + " " + use.Subject)
}

func (u *Use) include(part Use) {
	if weights[part.Effect] > weights[u.Effect] {
		u.Effect = part.Effect
	}
	u.isCommand = u.isCommand || part.isCommand
	u.hidesExit = u.hidesExit || part.hidesExit
	u.Paths = appendNew(u.Paths, part.Paths...)
	u.Written = appendNew(u.Written, part.Written...)
	u.whole = appendNew(u.whole, part.shownWhole()...)
}

// RanToEnd reports whether a script's result shows that it got past its last statement, even if a command failed.
func RanToEnd(result string, outcome Outcome) bool {
	if strings.HasPrefix(result, agents.ScriptStatus) {
		return strings.HasPrefix(result, agents.ScriptCompleted)
	}
	return outcome.IsClean()
}
