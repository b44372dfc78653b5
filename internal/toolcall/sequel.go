package toolcall

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
)

// Sequel returns the outcome of a call that was left running, given a later call on its handle and that call's
// outcome. It reports false if the later call shows no change.
func Sequel(first Use, running Outcome, later Use, seen Outcome) (Outcome, bool) {
	word, detail, _ := strings.Cut(seen.Text, ": ")
	switch {
	case later.has(stops):
		return stopped("a later call stopped it"), seen.Finished() && seen.Ending != Failed
	case len(later.Handles) > 1 && !strings.Contains(seen.Text, running.Handle):
		return Outcome{}, false // it may speak of any of the others
	case seen.Ending == Running:
		return seen, seen.Handle != "" && seen.Handle != running.Handle
	case seen.Ending == Failed:
		// The later call may itself have failed, which says nothing of the first.
		return seen, !startsWithAny([]byte(detail), agents.FailureOpenings()...)
	case word == wordReported:
		return seen, true
	case word != wordExitedWell:
		return Outcome{}, false
	case first.has(hidesExit):
		return returned(detail), true
	case first.Effect == Act:
		return done(detail), true
	}
	return seen, true
}

// processPattern is what pkill or killall looks for in a process's name or, with -f, in its whole command line.
type processPattern struct {
	text        string
	inArguments bool
}

func (p processPattern) matches(program string) bool {
	if !p.inArguments {
		name, _, _ := strings.Cut(program, " ")
		return programName(name) == p.text
	}
	return p.text != "" && strings.Contains(program, p.text)
}

// onlySignals reports whether a kill sends a signal that processes outlive.
func onlySignals(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		signal := strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "SIG")
		return slices.Contains([]string{"0", "HUP", "USR1", "USR2", "STOP", "CONT"}, signal)
	})
}

// KillsByName reports whether a command ends processes by their names, and not by a handle.
func (u Use) KillsByName() bool { return len(u.kills) > 0 }

// Killed is [Sequel] for a later call that ends processes by their names.
func Killed(first, later Use, seen Outcome) (Outcome, bool) {
	isNamed := slices.ContainsFunc(later.kills, func(p processPattern) bool {
		return slices.ContainsFunc(first.Runs, p.matches)
	})
	// A restart in one command kills the old process, and is then itself still running.
	return stopped("a later call stopped it"), isNamed && seen.Ending != Failed && seen.Ending != NotRun
}

// IsEndNotice reports whether a message is an agent's notice that something running has ended.
func IsEndNotice(text []byte) bool {
	const searched = 2000 // a warning that it is no user input may come first
	return containsAny(text[:min(len(text), searched)], agents.EndNotices()...)
}

// Announced is the outcome of a call whose end an agent has announced in a notice.
func Announced(notice []byte) Outcome {
	if conclusion := noticedReport(notice); conclusion != "" {
		return Outcome{Ending: Succeeded, Text: phrase(wordReported, conclusion)}
	}
	for _, tag := range []string{"summary", "status"} {
		if _, rest, ok := strings.Cut(string(notice), "<"+tag+">"); ok {
			text, _, _ := strings.Cut(rest, "</")
			return returned(Excerpt(text, noticeBytes))
		}
	}
	return returned(Excerpt(notice, noticeBytes))
}
