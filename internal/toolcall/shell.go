package toolcall

import (
	"path"
	"regexp"
	"strconv"
	"strings"
)

// describeCommand says what a shell script does, which starts in a folder that may be
// unknown, and then is "". Whatever it does not recognise may do anything.
func describeCommand(script, folder string) Use {
	r := shellReader{use: Use{Effect: Lookup, isCommand: true}, start: folder}
	r.read(script, step{}, 0)
	use := r.use
	use.Subject = withoutChangeOfFolder(script)
	switch {
	case r.action != "":
		use.Effect = Act
		use.Subject = showingAction(use.Subject, r.action)
	case r.runs:
		use.Effect = Run
	case r.patched != nil:
		use.Effect = Write
		use.Paths = r.patched
		use.Subject = strings.Join(r.patched, " ")
	case len(use.Paths) > 0:
		use.Effect = Read
	}
	use.Subject = shortSubject(use.Subject)
	return use
}

// shellReader adds up what the steps of a script do.
type shellReader struct {
	use Use
	// runs is true if a step does more than show something, and action is the first that is known to act.
	runs   bool
	action string
	// patched are the files that apply_patch names.
	patched []string
	// start is the folder in which the script starts.
	start string
}

// read adds a script. If a step of another script runs it, that step is around it.
func (r *shellReader) read(script string, around step, depth int) {
	const deepest = 4
	steps, ok := stepsOf(script, around)
	if !ok || depth > deepest {
		r.runs = true
		return
	}
	filtered := filteredSteps(steps)
	for i, s := range steps {
		s.words = withoutWrappers(s.words)
		r.runs = r.runs || len(s.outputs) > 0
		r.write(s, s.outputs)
		if len(s.words) == 0 {
			continue
		}
		if inner, ok := innerScript(s); ok {
			r.read(inner, s, depth+1)
		} else {
			r.readProgram(s, filtered[i])
		}
	}
}

func (r *shellReader) readProgram(s step, isFiltered bool) {
	name := programName(s.words[0])
	args := s.words[1:]
	switch effect := effectOfProgram(name, args); {
	case name == "apply_patch":
		named, written := patchedPaths(s.input + strings.Join(args, "\n"))
		for _, file := range named {
			r.patched = appendNew(r.patched, within(r.start, within(s.folder, file)))
		}
		r.runs = r.runs || named == nil
		r.write(s, written)
	case effect == Write:
		r.runs = true
		r.write(s, filesWrittenBy(name, args))
	case effect == Read && len(s.outputs) == 0 && !s.captured:
		r.show(s, filesReadBy(name, args), showsAll(name, args) && !isFiltered)
	case effect == Run, effect == Act:
		r.runs = true
		r.use.hidesExit = r.use.hidesExit || s.hidden
		if effect == Act && r.action == "" {
			r.action = strings.Join(s.words, " ")
		}
	}
}

func (r *shellReader) write(s step, files []string) {
	for _, file := range files {
		if isLiteralPath(file) && !s.optional {
			r.use.Written = appendNew(r.use.Written, within(r.start, within(s.folder, file)))
		}
	}
}

func (r *shellReader) show(s step, files []string, whole bool) {
	for _, file := range files {
		if !isLiteralPath(file) {
			continue
		}
		file = within(s.folder, file)
		r.use.Paths = appendNew(r.use.Paths, within(r.start, file))
		if whole {
			r.use.whole = appendNew(r.use.whole, file)
		}
	}
}

// within returns the path of a file that is named from a folder.
func within(folder, file string) string {
	if folder == "" || isAbsolute(file) {
		return file
	}
	return path.Join(folder, file)
}

func isAbsolute(file string) bool { return hasAnyPrefix(file, "/", "~", "$") }

// isLiteralPath reports whether a word names one file, whatever the variables and the folder hold.
func isLiteralPath(word string) bool {
	word = strings.TrimPrefix(word, "$HOME/")
	return word != "" && word != "-" && !strings.HasPrefix(word, "/dev/") && !strings.ContainsAny(word, "*?$`{<\n")
}

// filteredSteps says of each step whether some of its output may not reach the end of its pipe.
func filteredSteps(steps []step) []bool {
	filtered := make([]bool, len(steps))
	for i := len(steps) - 1; i > 0; i-- {
		s := steps[i]
		filtered[i-1] = steps[i-1].piped &&
			(filtered[i] || len(s.words) == 0 || len(s.outputs) > 0 || !showsAll(s.words[0], s.words[1:]))
	}
	return filtered
}

// lastLine matches the arguments that give the last line to show: "-n 200" of head, or "1,200p" of sed.
var lastLine = regexp.MustCompile(`(?:(?:^| )(?:-n ?|--lines[ =]|-)|,)(\d+|\$)p?(?: |$)`)

// showsAll reports whether a program prints all of its input, or so long a range that it is meant as all.
func showsAll(name string, args []string) bool {
	const leastLines = 80
	switch name {
	case "cat", "nl", "less", "more", "bat", "Get-Content":
		return true
	case "head", "sed":
		if match := lastLine.FindStringSubmatch(strings.Join(args, " ")); match != nil {
			line, _ := strconv.Atoi(match[1])
			return match[1] == "$" || line >= leastLines
		}
	}
	return false
}

// withoutChangeOfFolder drops a leading cd to an absolute path, which agents repeat before every command.
func withoutChangeOfFolder(script string) string {
	if folder, ok := strings.CutPrefix(script, "cd "); ok && isAbsolute(strings.TrimLeft(folder, `"'`)) {
		if folder, rest, ok := strings.Cut(folder, " && "); ok && !strings.ContainsAny(folder, ";|\n") {
			return rest
		}
	}
	return script
}

// showingAction returns the script, or only its action if a label would end before that.
func showingAction(script, action string) string {
	const shown = 90
	words := strings.SplitN(action, " ", 3)
	start := strings.Join(words[:min(len(words), 2)], " ")
	if len(script) <= shown || strings.Contains(script[:shown/2], start) {
		return script
	}
	return "… " + action
}
