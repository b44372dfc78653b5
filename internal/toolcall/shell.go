package toolcall

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// describeCommand says what a shell script does. Whatever it does not recognise may do anything.
func describeCommand(script string) Use {
	r := shellReader{use: Use{Effect: Lookup, traits: isCommand}}
	r.read(script)
	use := r.use
	use.Subject = withoutChangeOfFolder(script)
	use.Program = strings.Join(r.programs, "; ")
	switch {
	case r.action != "":
		use.Effect = Act
		use.Subject = showingAction(use.Subject, r.action)
	case len(r.programs) > 0:
		use.Effect = Run
	case r.patches:
		use.Effect = Write
		use.Paths = use.Changed
		use.Subject = strings.Join(use.Changed, " ")
	case r.edits:
		use.Effect = Run
	case len(use.Paths) > 0:
		use.Effect = Read
	}
	if r.hiddenAction || r.hiddenProgram && r.action == "" {
		use.traits |= hidesExit
	}
	use.Subject = use.Subject[:min(len(use.Subject), maxSubjectBytes)]
	return use
}

// shellReader adds up what the steps of a script do.
type shellReader struct {
	use Use
	// programs are the steps that do more than show or edit files, and action is the first that is known to act.
	programs []string
	action   string
	// hiddenProgram and hiddenAction are true when the script's exit code says nothing of such a step.
	hiddenProgram, hiddenAction bool
	edits, patches              bool
	// folder is where the script has moved to, if that is relative to where it started.
	folder string
	// root is the absolute folder that it has moved to, if any, and from which folder then counts.
	root string
	// optional is true while a step is read that the script may skip.
	optional bool
	depth    int
}

func (r *shellReader) read(script string) {
	const deepest = 4
	steps, ok := stepsOf(script)
	if !ok || r.depth > deepest {
		r.programs = append(r.programs, script)
		r.hiddenProgram = true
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
	r.change(s.outputs)
	if len(s.words) == 0 {
		return
	}
	if script, ok := innerScript(s); ok {
		r.readInner(script, s)
		return
	}
	name := programName(s.words[0])
	args := s.words[1:]
	r.use.traits &^= asksQuestion
	if answersByExitCode(name, args) {
		r.use.traits |= asksQuestion
	}
	switch effect := effectOfProgram(name, args); {
	case name == "cd" && len(args) == 1:
		r.moveTo(args[0])
	case name == "apply_patch":
		r.change(patchedPaths(s.input + strings.Join(args, "\n")))
		r.patches = len(r.use.Changed) > 0
		r.edits = true
	case effect == Write:
		r.change(filesChangedBy(name, args))
		r.edits = true
	case effect == Read && len(s.outputs) == 0 && !s.captured:
		r.show(filesReadBy(name, args), showsAll(name, args) && passesAll(s, later))
	case effect == Run, effect == Act:
		r.run(name, s, effect)
	}
}

func (r *shellReader) moveTo(folder string) {
	switch {
	case !isLiteralPath(folder):
		r.root = ""
		r.folder = ""
	case isAbsolute(folder):
		r.root = folder
		r.folder = ""
	default:
		r.folder = r.locate(folder)
	}
}

func (r *shellReader) readInner(script string, s step) {
	r.depth++
	r.read(script)
	r.depth--
	r.hiddenProgram = r.hiddenProgram || s.hidden
	r.hiddenAction = r.hiddenAction || s.hidden && r.action != ""
}

func (r *shellReader) run(name string, s step, effect Effect) {
	program := strings.Join(s.words, " ")
	if effect == Act {
		if r.action == "" {
			r.action = program
		}
		// An HTTP client exits with 0 when the server refuses.
		r.hiddenAction = r.hiddenAction || s.hidden || name == "curl"
	}
	if r.folder != "" {
		program = r.folder + ": " + program
	}
	if s.input != "" {
		program += " " + s.input
	}
	r.programs = append(r.programs, program)
	if !r.optional {
		r.use.Runs = append(r.use.Runs, program)
	}
	r.hiddenProgram = r.hiddenProgram || s.hidden
	r.use.traits &^= detaches
	if s.background {
		r.use.traits |= detaches
	}
	switch args := s.words[1:]; {
	case name == "git":
		r.change(filesRestoredBy(args))
	case name == "kill" && !onlySignals(args):
		r.use.traits |= stops
		r.use.Handles = append(r.use.Handles, operands(args)...)
	case (name == "pkill" || name == "killall") && !onlySignals(args):
		for _, text := range operands(args, "-u", "-U", "-s", "-P", "--signal") {
			r.use.kills = append(r.use.kills, processPattern{text: text, inArguments: hasAny(args, "-f", "--full")})
		}
	}
}

func (r *shellReader) change(files []string) {
	for _, file := range files {
		r.edits = true
		if isLiteralPath(file) && !r.optional {
			r.use.Changed = appendNew(r.use.Changed, r.locate(file))
		}
	}
}

func (r *shellReader) show(files []string, whole bool) {
	for _, file := range files {
		if !isLiteralPath(file) {
			continue
		}
		file = r.locate(file)
		// Other paths stay as short as they were written, but a skill is named after its folder.
		if r.root != "" && !isAbsolute(file) && path.Base(file) == skillFile {
			file = path.Join(r.root, file)
		}
		r.use.Paths = appendNew(r.use.Paths, file)
		if whole {
			r.use.whole = appendNew(r.use.whole, file)
		}
	}
}

func (r *shellReader) locate(file string) string {
	if r.folder == "" || isAbsolute(file) {
		return file
	}
	return path.Join(r.folder, file)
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
