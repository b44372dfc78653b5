package record

import (
	"bytes"
	"slices"
	"sort"
	"strings"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// state knows what later calls have made of an earlier one: whether it was done again, and whether it has ended.
type state struct {
	session *analysis.Session
	// attempts has the calls that do the same thing, and polls those that look at a handle. Both are oldest first.
	attempts, polls map[string][]*analysis.Call
	// runs has, for each program, the commands that may have run it among others, oldest first.
	runs map[string][]*analysis.Call
	// kills are the commands that end processes by their names.
	kills []*analysis.Call
	// keys holds the [attemptKey] of each call.
	keys []string
	// actions has, for each argument as "name=value", the last action with it that was not refused.
	actions map[string]*analysis.Call
	// notices are the messages in which the agent says that something running has ended.
	notices []*transcript.Block
}

// beforeAll is the position of a call that an earlier handoff lists.
const beforeAll = -1

// mostSearched bounds a search among later calls, so that a session that repeats one command takes linear time.
const mostSearched = 16

func newState(s *analysis.Session) *state {
	st := &state{
		session:  s,
		attempts: make(map[string][]*analysis.Call, len(s.Calls)),
		keys:     make([]string, len(s.Calls)),
		actions:  map[string]*analysis.Call{},
		runs:     map[string][]*analysis.Call{},
		polls:    map[string][]*analysis.Call{},
	}
	for _, call := range s.Calls {
		key := attemptKey(call)
		st.keys[call.Index] = key
		st.attempts[key] = append(st.attempts[key], call)
		st.addAction(call)
		for _, program := range call.Runs {
			st.runs[program] = append(st.runs[program], call)
		}
		if call.KillsByName() {
			st.kills = append(st.kills, call)
		}
		for _, handle := range call.Handles {
			st.polls[handle] = append(st.polls[handle], call)
		}
	}
	for _, b := range s.Transcript.Blocks {
		if b.Kind == transcript.Text && b.Row.Role != transcript.RoleAssistant && toolcall.IsEndNotice(b.Escaped()) {
			st.notices = append(st.notices, b)
		}
	}
	return st
}

func (st *state) addAction(call *analysis.Call) {
	if call.Effect != toolcall.Act || call.IsCommand() {
		return
	}
	if ending := st.session.Outcome(call).Ending; ending == toolcall.Failed || ending == toolcall.NotRun {
		return
	}
	for argument := range strings.FieldsSeq(call.Subject) {
		st.actions[argument] = call
	}
}

// isActedOn reports whether each of a lookup's arguments was given to an action after that position.
func (st *state) isActedOn(arguments string, position int) bool {
	for argument := range strings.FieldsSeq(arguments) {
		if action := st.actions[argument]; action == nil || action.Index <= position {
			return false
		}
	}
	return arguments != ""
}

// attemptKey is equal for calls that try the same thing, such as a command with and without "| tail".
func attemptKey(call *analysis.Call) string {
	if call.Program != "" {
		return programKey(call.Program)
	}
	if call.Subject == "" {
		return call.Tool // as its label reads
	}
	return call.Tool + " " + call.Subject
}

// programKey cannot be taken for a path or a label, since those have no line break.
func programKey(program string) string { return "\n" + program }

// keyOfLabel is [attemptKey] for a call of which only the label is left.
func keyOfLabel(label string) string {
	if program := toolcall.UseOfLabel(label).Program; program != "" && !isCut(label) {
		return programKey(program)
	}
	return label
}

// attempt is a call as far as it is known, which for one in an earlier handoff is by its label.
type attempt struct {
	key      string
	use      toolcall.Use
	outcome  toolcall.Outcome
	position int
}

// isSuperseded reports whether the same thing was tried later: as it was or, unless it went well, part by part.
func (st *state) isSuperseded(a attempt) bool {
	for _, call := range slices.Backward(st.attempts[a.key]) {
		if call.Index <= a.position {
			break
		}
		if a.yieldsTo(st.outcome(call)) {
			return true
		}
	}
	if a.outcome.Ending == toolcall.Succeeded || strings.Join(a.use.Runs, "; ") != a.use.Program {
		return false
	}
	isLeft := func(program string) bool { return !st.ranAgain(program, a) }
	return len(a.use.Runs) > 0 && !slices.ContainsFunc(a.use.Runs, isLeft)
}

// yieldsTo reports whether a later try says more. One that has not ended replaces only a run that had not either.
func (a attempt) yieldsTo(later toolcall.Outcome) bool {
	isUnfinished := !a.outcome.Finished() && a.use.Effect == toolcall.Run
	return later.Finished() || isUnfinished && later.Ending != toolcall.NotRun
}

// ranAgain reports whether a later command is known to have got as far as a program.
func (st *state) ranAgain(program string, a attempt) bool {
	calls := st.runs[program]
	for _, call := range slices.Backward(calls[max(0, len(calls)-mostSearched):]) {
		if call.Index <= a.position {
			break
		}
		later := st.outcome(call)
		isReached := call.Runs[0] == program || later.Ending == toolcall.Succeeded || later.IsSilent()
		if isReached && a.yieldsTo(later) {
			return true
		}
	}
	return false
}

// outcome is the last that is known of a call.
func (st *state) outcome(call *analysis.Call) toolcall.Outcome {
	return st.follow(call.Use, st.session.Outcome(call), call.Block.Index)
}

// follow returns how a call that was running at a block has ended since, or else the outcome that it was given.
func (st *state) follow(use toolcall.Use, outcome toolcall.Outcome, block int) toolcall.Outcome {
	if outcome.Ending != toolcall.Running {
		return outcome
	}
	if outcome.Handle == "" && len(use.Handles) == 1 {
		outcome.Handle = use.Handles[0]
	}
	if outcome.Handle == "" {
		return st.afterKills(use, outcome, block)
	}
	for _, poll := range st.polls[outcome.Handle] {
		if poll.Block.Index <= block {
			continue
		}
		if next, changed := toolcall.Sequel(use, outcome, poll.Use, st.session.Outcome(poll)); changed {
			return st.follow(use, next, poll.Block.Index)
		}
	}
	const shortestUnique = 5 // a shorter handle could be any number in a notice
	for _, notice := range st.notices {
		if notice.Index > block && len(outcome.Handle) >= shortestUnique &&
			bytes.Contains(notice.Escaped(), []byte(outcome.Handle)) {
			return toolcall.Announced(st.session.Text(notice))
		}
	}
	return st.afterKills(use, outcome, block)
}

// afterKills is [state.follow] for the commands that name a process, and not its handle.
func (st *state) afterKills(use toolcall.Use, outcome toolcall.Outcome, block int) toolcall.Outcome {
	first := sort.Search(len(st.kills), func(i int) bool { return st.kills[i].Block.Index > block })
	for _, kill := range st.kills[first:min(len(st.kills), first+mostSearched)] {
		if next, isKilled := toolcall.Killed(use, kill.Use, st.session.Outcome(kill)); isKilled {
			return next
		}
	}
	return outcome
}
