package toolcall

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// describeCommand says what a shell script does, which starts in a folder that may be
// unknown, and then is "". Whatever it does not recognise may do anything.
func describeCommand(script, folder string) Use {
	r := shellReader{use: Use{Effect: Lookup, isCommand: true}, start: folder}
	r.read(script)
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
	// start is the folder in which the script starts, and folder is where it has moved to from there.
	start, folder string
	// optional is true while a step is read that the script may skip.
	optional bool
	depth    int
}

func (r *shellReader) read(script string) {
	const deepest = 4
	steps, ok := stepsOf(script)
	if !ok || r.depth > deepest {
		r.runs = true
		return
	}
	inOptional := r.optional
	for i, s := range steps {
		r.optional = inOptional || s.optional
		s.words = withoutWrappers(s.words)
		r.readStep(s, steps[i+1:])
	}
}

func (r *shellReader) readStep(s step, later []step) {
	r.runs = r.runs || len(s.outputs) > 0
	r.write(s.outputs)
	if len(s.words) == 0 {
		return
	}
	if script, ok := innerScript(s); ok {
		r.depth++
		r.read(script)
		r.depth--
		r.use.hidesExit = r.use.hidesExit || s.hidden
		return
	}
	name := programName(s.words[0])
	args := s.words[1:]
	switch effect := effectOfProgram(name, args); {
	case name == "cd" && len(args) == 1:
		r.moveTo(args[0])
	case name == "apply_patch":
		named, written := patchedPaths(s.input + strings.Join(args, "\n"))
		r.patched = appendNew(r.patched, named...)
		r.runs = r.runs || named == nil
		r.write(written)
	case effect == Write:
		r.runs = true
		r.write(filesWrittenBy(name, args))
	case effect == Read && len(s.outputs) == 0 && !s.captured:
		r.show(filesReadBy(name, args), showsAll(name, args) && passesAll(s, later))
	case effect == Run, effect == Act:
		r.runs = true
		r.use.hidesExit = r.use.hidesExit || s.hidden
		if effect == Act && r.action == "" {
			r.action = strings.Join(s.words, " ")
		}
	}
}

func (r *shellReader) moveTo(folder string) {
	// No system has longer paths. Without a bound, each of many moves would copy all the moves before it.
	const longestPath = 4096
	r.folder = within(r.folder, folder)
	if !isLiteralPath(folder) || len(r.folder) > longestPath {
		r.start = ""
		r.folder = ""
	}
}

func (r *shellReader) write(files []string) {
	for _, file := range files {
		if isLiteralPath(file) && !r.optional {
			r.use.Written = appendNew(r.use.Written, within(r.start, within(r.folder, file)))
		}
	}
}

func (r *shellReader) show(files []string, whole bool) {
	for _, file := range files {
		if !isLiteralPath(file) {
			continue
		}
		file = within(r.folder, file)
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

func isAbsolute(file string) bool {
	return strings.HasPrefix(file, "/") || strings.HasPrefix(file, "~") || strings.HasPrefix(file, "$")
}

// isLiteralPath reports whether a word names one file, whatever the variables and the folder hold.
func isLiteralPath(word string) bool {
	word = strings.TrimPrefix(word, "$HOME/")
	return word != "" && word != "-" && !strings.HasPrefix(word, "/dev/") && !strings.ContainsAny(word, "*?$`{<\n")
}

// passesAll reports whether all of a step's output reaches the end of its pipe.
func passesAll(s step, later []step) bool {
	for _, next := range later {
		if !s.piped {
			break
		}
		if len(next.words) == 0 || len(next.outputs) > 0 || !showsAll(next.words[0], next.words[1:]) {
			return false
		}
		s = next
	}
	return true
}

// showsAll reports whether a program prints all of its input, or so long a range that it is meant as all.
func showsAll(name string, args []string) bool {
	const leastLines = 80
	switch name {
	case "cat", "nl", "less", "more", "bat", "Get-Content":
		return true
	case "head":
		return headLines(args) >= leastLines
	case "sed":
		return slices.ContainsFunc(args, func(arg string) bool {
			_, last, _ := strings.Cut(arg, ",")
			line, err := strconv.Atoi(strings.TrimSuffix(last, "p"))
			return last == "$p" || err == nil && line >= leastLines
		})
	}
	return false
}

// headLines returns the count of lines that head is given, or 0.
func headLines(args []string) int {
	for i, arg := range args {
		if (arg == "-n" || arg == "--lines") && i+1 < len(args) {
			arg += args[i+1]
		}
		for _, flag := range []string{"--lines=", "--lines", "-n", "-"} {
			if count, ok := strings.CutPrefix(arg, flag); ok {
				if lines, err := strconv.Atoi(count); err == nil {
					return lines
				}
			}
		}
	}
	return 0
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
