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
		return Use{Effect: Unknown, Subject: source[:min(len(source), maxSubjectBytes)], traits: isScript}
	}
	all := Use{Effect: Think, traits: isScript}
	var subjects, programs []string
	for _, call := range calls {
		all.Nested = append(all.Nested, call)
		use, subject := describeNested(call, source)
		if call.Conditional {
			use.Changed = nil // nothing shows that the script got there
			use.Runs = nil
			use.kills = nil
			if use.Effect == Write {
				use.Effect = Unknown
			}
		}
		if use.Effect == Act && all.Effect != Act {
			subjects = slices.Insert(subjects, 0, subject) // so that a short label shows it
		} else if use.Effect != Plan || len(calls) == 1 {
			subjects = append(subjects, subject)
		}
		if use.Program != "" {
			programs = append(programs, use.Program)
		}
		all.include(use)
	}
	if all.Effect == Write {
		all.Paths = all.Changed
	}
	if all.Effect == Ask && len(calls) > 1 {
		all.Effect = Unknown // not all of the result is the user's words
	}
	if len(calls) > 1 && !all.onlyLooks() {
		all.traits |= hidesExit // the script may print the exit codes of only some
	}
	all.Subject = strings.Join(subjects, "; ")
	all.Program = strings.Join(programs, "; ")
	return all
}

// describeNested also returns the words for the call in the script's subject.
func describeNested(call NestedCall, source string) (Use, string) {
	use := describeCall(call.Tool, call.Args)
	effect, _ := effectOf(call.Tool)
	needsArguments := effect == Run || effect == Write
	if call.Computed && needsArguments && !use.has(isCommand) && use.Effect != Write {
		return Use{Effect: Unknown}, source[:min(len(source), maxSubjectBytes)]
	}
	if use.has(isCommand) && use.Handles == nil {
		return use, use.Subject
	}
	return use, strings.TrimSpace(call.Tool + " " + use.Subject)
}

func (u *Use) include(part Use) {
	if weights[part.Effect] > weights[u.Effect] {
		u.Effect = part.Effect
	}
	u.traits |= part.traits
	u.Changed = appendNew(u.Changed, part.Changed...)
	u.Handles = appendNew(u.Handles, part.Handles...)
	u.whole = appendNew(u.whole, part.whole...)
	u.Runs = append(u.Runs, part.Runs...)
	u.kills = append(u.kills, part.kills...)
	if part.Effect != Write {
		u.Paths = appendNew(u.Paths, part.Paths...)
	}
	if part.Effect == Read && !part.has(isCommand) {
		u.whole = appendNew(u.whole, part.Paths...)
	}
}

// RanToEnd reports whether a script's result shows that it got past its last statement, even if a command failed.
func RanToEnd(result []byte, outcome Outcome) bool {
	for _, status := range agents.ScriptStatuses() {
		if hasPrefix(result, status.Start) {
			return hasPrefix(result, status.Completed)
		}
	}
	return outcome.Finished() && outcome.Ending != Failed
}
