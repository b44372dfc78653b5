package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// candidate is a call that could be in the working set.
type candidate struct {
	call  *analysis.Call
	round int
	// nextEdits holds, for each of its files, the next call that changed it, if that is before the tail.
	nextEdits []*candidate
	// besideOldFailure is true if the round has a failure that a later run of the same command replaces.
	besideOldFailure bool
	heat             float64
	// size includes the later calls on the same file: an agent needs its newest text most.
	size int
}

// worth is heat for each token.
func (c *candidate) worth() float64 {
	// It takes a turn to get even a tiny text again, so tiny texts do not outrank all others.
	const tokensOfTurn = 1000
	return c.heat / float64(c.size+tokensOfTurn)
}

// candidatesBefore returns the calls that could be in the working set, newest first.
func candidatesBefore(s *analysis.Session, tail int) []*candidate {
	later := laterCalls{
		session:   s,
		heat:      heatOfFiles(s),
		sizeSince: map[string]int{},
		nextEdit:  map[string]*candidate{},
		reread:    map[uint64]bool{},
		actedOn:   map[string]bool{},
	}
	oldFailures := roundsWithOldFailures(s)
	var candidates []*candidate
	for _, call := range slices.Backward(s.Calls) {
		if call.Block.Kind != transcript.Call || call.Block.Pair == nil {
			continue
		}
		c := &candidate{call: call, round: s.RoundOf(call.Block.Row)}
		c.size = call.Block.Tokens() + call.Block.Pair.Tokens()
		c.besideOldFailure = oldFailures[c.round]
		if later.outdates(c) || c.round >= tail {
			continue
		}
		later.weigh(c)
		if c.heat > 0 {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// laterCalls is what is known of the calls after the one being looked at.
type laterCalls struct {
	session *analysis.Session
	// These three go by [analysis.Session.File].
	heat      map[string]float64
	sizeSince map[string]int
	nextEdit  map[string]*candidate
	// reread holds the arguments of reads, and actedOn the values that were passed to actions.
	reread  map[uint64]bool
	actedOn map[string]bool
}

// outdates reports whether a call's text was read again later, or its record was acted on. It then notes the call.
func (l *laterCalls) outdates(c *candidate) (outdated bool) {
	// A shorter result is only a notice or an error.
	const leastRead = 200
	s := l.session
	switch call := c.call; {
	case call.Effect == toolcall.Read:
		outdated = l.reread[call.ArgumentsHash]
		if s.Of(call.Block.Pair).Class == analysis.Output && c.size > leastRead {
			l.reread[call.ArgumentsHash] = true
		}
	case call.MayAct():
		for _, value := range l.arguments(call) {
			l.actedOn[value] = true
		}
	case call.Effect == toolcall.Lookup && len(l.actedOn) > 0:
		outdated = slices.ContainsFunc(l.arguments(call), func(value string) bool { return l.actedOn[value] })
	}
	return outdated
}

// arguments returns a call's own arguments that are short enough to be ids.
func (l *laterCalls) arguments(call *analysis.Call) (values []string) {
	const longestID = 100
	args := rawjson.Trim(l.session.Text(call.Block))
	for _, value := range args.Members() {
		if len(value) <= longestID && value.Scalar() != "" {
			values = append(values, value.Scalar())
		}
	}
	return values
}

// weigh gives a candidate its heat, and links it to the edits that followed it.
func (l *laterCalls) weigh(c *candidate) {
	s := l.session
	call := c.call
	callsSince := len(s.Calls) - call.Index
	files := call.Written
	if call.Effect == toolcall.Read {
		files = call.Paths
	}
	if len(files) == 0 {
		c.heat = heatOfResult(s, call) * fading(callsSince)
		return
	}
	ownSize := c.size
	isEdit := len(call.Written) > 0 && !cameToNothing(s, call)
	for _, file := range files {
		name := s.File(file)
		l.sizeSince[name] += ownSize
		c.size = max(c.size, l.sizeSince[name])
		c.heat = max(c.heat, l.heat[name])
		if edit := l.nextEdit[name]; edit != nil && edit != c {
			c.nextEdits = append(c.nextEdits, edit)
		}
		if isEdit {
			l.nextEdit[name] = c
		}
	}
	if call.Effect == toolcall.Read {
		c.heat += heatOfNewRead(callsSince)
	}
}

// cameToNothing is false for a script that failed, since it may have changed files first.
func cameToNothing(s *analysis.Session, call *analysis.Call) bool {
	outcome := s.Outcome(call)
	return outcome.Ending == toolcall.NotRun || outcome.IsFailure() && call.Effect != toolcall.Run
}

// heatOfResult is the heat of a new result that is no file.
func heatOfResult(s *analysis.Session, call *analysis.Call) float64 {
	const smallRecord = 600
	switch {
	case call.Effect == toolcall.Delegate:
		return 1
	case call.Effect == toolcall.Lookup && call.Block.Pair.Tokens() <= smallRecord && s.Outcome(call).Quote != "":
		return 0.5
	}
	return 0
}

// roundsWithOldFailures returns the rounds in which a command failed that was run again later.
// If such a round stayed and the later one left, the failure would pass for the latest verdict.
func roundsWithOldFailures(s *analysis.Session) map[int]bool {
	rounds := map[int]bool{}
	ranLater := map[string]bool{}
	for _, call := range slices.Backward(s.Calls) {
		if call.Effect != toolcall.Run {
			continue
		}
		if ranLater[call.Subject] && s.Outcome(call).IsFailure() {
			rounds[s.RoundOf(call.Block.Row)] = true
		}
		ranLater[call.Subject] = true
	}
	return rounds
}
