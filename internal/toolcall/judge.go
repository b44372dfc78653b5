package toolcall

import (
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
)

// Result is what came back from a call.
type Result struct {
	Text string
	// IsError is the provider's own error flag, and Running its status for a call that has not ended.
	IsError, Running bool
	// ExitedWell is true if the agent reports a clean exit by a flag, and not in the text.
	ExitedWell bool
}

// Judge says how a call ended, by the signals of its provider, its agent and its tool, and quotes its result.
func Judge(use Use, result Result) Outcome {
	if recorded, isStub := notes.ReadStub(result.Text); isStub {
		return recordedOutcome(recorded)
	}
	s := readSignals(use, result)
	o := Outcome{ExitCode: s.exitCode, Handle: Excerpt(s.handle, lineBytes)}
	notice, ending := s.notice(use)
	switch {
	case notice != "":
		return Outcome{Ending: ending, Quote: Excerpt(notice, lineBytes)}
	case s.timedOut:
		o.Ending = Interrupted
	case s.exitCode != 0:
		o.Ending = Exited
	case s.failed:
		o.Ending = Failed
	case s.running:
		o.Ending = Running
	case s.hasExit && !use.hidesExit:
		o.Ending = Exited
	}
	o.Quote = quote(use, o, s.output)
	return o
}

// longestNotice is the most that an agent writes when it did not let a call run to its end.
const longestNotice = 1200

// notice returns the line in which a known agent says that it refused or stopped the call, or "".
func (s *signals) notice(use Use) (line string, ending Ending) {
	// Output that merely speaks of such things is long, or comes with a clean exit.
	if !s.failed && s.exitCode == 0 && (s.hasExit || s.running) {
		return "", Returned
	}
	wordings := agents.Wordings()
	first, rest, _ := strings.Cut(s.output, "\n")
	last := s.output[strings.LastIndexByte(s.output, '\n')+1:]
	isNotice := !s.isRecord && (s.failed || len(s.output) <= longestNotice && (rest == "" || !use.OnlyReads()))
	// With no signal of trouble, a wording later in the line is the tool's own text, such as an issue's title.
	refuses := hasAnyPrefix(strings.TrimPrefix(lowerStart(first), "error: "), wordings.Refusals...) ||
		(s.failed || s.exitCode < 0) && containsAny(lowerStart(first), wordings.Refusals...)
	switch {
	case isNotice && s.exitCode <= 0 && refuses:
		return first, NotRun
	case isNotice && hasAnyPrefix(lowerStart(first), wordings.Interruptions...):
		return first, Interrupted
	case use.isCommand && (s.failed || !use.OnlyReads()) && hasAnyPrefix(lowerStart(last), wordings.Interruptions...):
		return last, Interrupted
	}
	return "", Returned
}

// objection matches the ways in which a tool that has no error flag says that it did not do what it was asked.
var objection = regexp.MustCompile(
	`(?i)^\W*(?:error|fail|fatal|invalid|unknown skill|enoent|cannot|could not|unable)|` +
		`\b(?:not (?:found|exist|been|run|executed|applied)|no (?:such|match|change)\w*|` +
		`denied|rejected|declined|blocked|cancell?ed|aborted|skipped|timed out)(?:[\s:,;!]|\.?$|\. )`,
)

// objects reports whether the first line of an answer reads as a refusal. That decides no ending.
// It only keeps compactd from relying on a write, a skill or a todo list that may not have taken effect.
func objects(output string) bool {
	first, _, _ := strings.Cut(output, "\n")
	return objection.MatchString(lowerStart(first))
}

// Refused reports whether a call for a skill or a todo list did not take effect.
// Their own text may well speak of errors, so only a signal or an answer of a line or two counts.
func Refused(text string) bool {
	const longestRefusal = 600
	use := Use{Effect: Lookup, isCommand: !hasAnyPrefix(text, "{", "["), isScript: true}
	s := readSignals(use, Result{Text: text})
	if s.failed || s.exitCode != 0 || s.running && s.output == "" {
		return true
	}
	notice, _ := s.notice(use)
	isShort := !s.isRecord && len(s.output) <= longestRefusal
	isOneLine := !strings.Contains(s.output, "\n") || hasAnyPrefix(lowerStart(s.output), "error", "skill ")
	return notice != "" || isShort && isOneLine && objects(s.output)
}

// Wrote reports whether a call that ended so has written the files that it set out to write.
func (u Use) Wrote(o Outcome) bool {
	// The answer of an editing tool is quoted only if it objects.
	return len(u.Written) > 0 && o.IsClean() && (u.Effect != Write || o.Quote == "")
}

// lowerStart returns as much of a line as is searched for wordings, in lower case.
func lowerStart(line string) string {
	const searched = 200
	return strings.ToLower(strings.TrimSpace(line[:min(len(line), searched)]))
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
