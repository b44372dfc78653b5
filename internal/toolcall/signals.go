package toolcall

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/agents"
)

// signals is a result, taken apart into what the tool printed and what its wrapping states.
type signals struct {
	output string
	// isRecord is true if the output is a JSON object or array.
	isRecord bool
	// exitCode is the first that is not 0, if any was stated.
	exitCode                           int
	hasExit, failed, timedOut, running bool
	// handle names what is running, with the agent's word for it.
	handle string
}

func readSignals(use Use, result Result) *signals {
	s := &signals{output: strings.TrimSpace(result.Text), failed: result.IsError, running: result.Running}
	// A file that a tool shows may hold any line.
	hasFrame := use.isCommand || use.isScript || !use.OnlyReads()
	if hasFrame {
		s.readHeader(use)
	}
	// After an exit code, all is the command's own output, whatever it looks like.
	if !s.hasExit && !s.running {
		s.readEnvelopes(use)
	}
	if hasFrame {
		s.readTrailer()
	}
	if result.ExitedWell {
		s.hasExit = true
		s.exitCode = 0
	}
	wordings := agents.Wordings()
	s.failed = s.failed || !s.hasExit && hasAnyPrefix(lowerStart(s.output), wordings.FailureOpenings...)
	return s
}

func (s *signals) addExit(code int) {
	s.hasExit = true
	s.exitCode = cmp.Or(s.exitCode, code)
}

// readHeader takes off the lines that an agent puts before the output.
func (s *signals) readHeader(use Use) {
	wordings := agents.Wordings()
	for _, echo := range wordings.CommandEchoes {
		if strings.HasPrefix(s.output, echo.Start) && use.isCommand {
			s.output = s.output[strings.Index(s.output, echo.End)+1:]
		}
	}
	for s.output != "" {
		line, rest, _ := strings.Cut(s.output, "\n")
		label := slices.IndexFunc(wordings.OutputLabels, func(l string) bool { return strings.HasPrefix(line, l) })
		switch {
		case label >= 0:
			s.output = strings.TrimSpace(s.output[len(wordings.OutputLabels[label]):])
			// A script prints the results of its calls, each with a header of its own.
			if !use.isScript || s.hasExit {
				return
			}
			continue
		case use.isScript && hasAnyPrefix(line, wordings.FailureLabels...):
			s.failed = true
		case !s.readFrame(line, s.output):
			return
		}
		s.output = strings.TrimSpace(rest)
	}
}

// readTrailer takes off the lines that an agent puts after the output.
// The outermost exit code counts, since the output itself may end with such a line.
func (s *signals) readTrailer() {
	for s.output != "" {
		start := strings.LastIndexByte(s.output, '\n') + 1
		noted := s
		if s.hasExit {
			noted = &signals{}
		}
		if !noted.readFrame(s.output[start:], s.output[start:]) {
			break
		}
		s.output = strings.TrimSpace(s.output[:start])
	}
}

// readFrame notes what a line states, and reports whether an agent wrote it. A handle is sought in all of text.
func (s *signals) readFrame(line, text string) bool {
	wordings := agents.Wordings()
	for _, label := range wordings.ExitLabels {
		if rest, found := strings.CutPrefix(line, label); found {
			digits, _, _ := strings.Cut(rest, "</")
			if code, err := strconv.Atoi(strings.Trim(digits, " .]\r")); err == nil {
				s.addExit(code)
				return true
			}
		}
	}
	for _, label := range wordings.RunningLabels {
		if strings.HasPrefix(line, label.Start) {
			s.running = true
			s.handle = label.HandleIn(text)
			return true
		}
	}
	return hasAnyPrefix(line, wordings.Frames...)
}
