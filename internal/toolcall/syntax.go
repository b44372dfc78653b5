package toolcall

import (
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// step is one simple command of a shell script.
type step struct {
	// words are without their quotes. An expansion stands as it was written.
	words []string
	// folder is where it runs, as named from where the script starts.
	folder string
	// outputs are the files that it redirects to, and input is its here-document.
	outputs []string
	input   string
	// piped is true when its output goes to the next step, and captured when it goes into a word or a variable.
	piped, captured bool
	// hidden is true when the script can exit with 0 although this step failed or never ran.
	hidden bool
	// optional is true when the script may skip it although nothing failed.
	optional bool
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// stepsOf returns a script's simple commands in order. It reports false for a script that is not valid Bash.
func stepsOf(script string, around step) ([]step, bool) {
	// The parser recurses, so its stack is bounded by bounding what can nest.
	const mostBytes = 256 << 10
	if len(script) > mostBytes {
		return nil, false
	}
	parser, _ := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	file, err := parser.Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, false
	}
	w := walker{script: script, folder: around.folder}
	w.list(file.Stmts, step{hidden: around.hidden, optional: around.optional})
	return w.steps, true
}

// walker flattens a syntax tree into steps. Its methods take what a step inherits from the commands around it.
type walker struct {
	script string
	steps  []step
	// folder is where the script has moved to, and previous is where it was before that.
	folder, previous string
	// variable is the name of the loop being unrolled, if any, and value is what it now holds.
	variable, value string
}

func (w *walker) list(statements []*syntax.Stmt, around step) {
	for i, statement := range statements {
		inner := around
		inner.hidden = around.hidden || i < len(statements)-1
		w.statement(statement, inner)
	}
}

func (w *walker) statement(statement *syntax.Stmt, around step) {
	if statement == nil {
		return
	}
	around.hidden = around.hidden || statement.Background || statement.Negated
	around.folder = w.folder
	for _, redirect := range statement.Redirs {
		w.redirect(redirect, &around)
	}
	switch command := statement.Cmd.(type) {
	case nil:
		w.steps = append(w.steps, around)
	case *syntax.CallExpr:
		w.call(command, around)
	case *syntax.BinaryCmd:
		w.binary(command, around)
	case *syntax.Subshell:
		w.list(command.Stmts, around)
		w.folder = around.folder
	case *syntax.Block:
		w.list(command.Stmts, around)
	case *syntax.TimeClause:
		w.statement(command.Stmt, around)
	default: // a loop, a condition or a function, whose parts may never run
		around.hidden = true
		around.optional = true
		if !w.unroll(command, around) {
			w.within(command, around)
		}
	}
}

// unroll adds the body of a loop over literal names once for each, and reports whether the command is such a loop.
func (w *walker) unroll(command syntax.Command, around step) bool {
	loop, ok := command.(*syntax.ForClause)
	if !ok || w.variable != "" || !strings.Contains(w.script, skillFile) {
		return false
	}
	names, ok := loop.Loop.(*syntax.WordIter)
	if !ok || len(names.Items) == 0 || len(names.Items) > mostUnrolled {
		return false
	}
	for _, item := range names.Items {
		if !isLiteralPath(w.text(item.Parts)) {
			return false
		}
	}
	for _, item := range names.Items {
		w.value = w.text(item.Parts)
		w.variable = names.Name.Value
		w.list(loop.Do, around)
		w.variable = ""
	}
	return true
}

func (w *walker) binary(command *syntax.BinaryCmd, around step) {
	left := around
	right := around
	switch command.Op {
	case syntax.Pipe, syntax.PipeAll:
		left.piped = true
		left.hidden = true
	case syntax.OrStmt:
		left.hidden = true
		right.hidden = true
		right.optional = true
	}
	w.statement(command.X, left)
	w.statement(command.Y, right)
}

// within adds the statements anywhere inside a node.
func (w *walker) within(node syntax.Node, around step) {
	syntax.Walk(node, func(inner syntax.Node) bool {
		statement, ok := inner.(*syntax.Stmt)
		if ok {
			w.statement(statement, around)
		}
		return !ok
	})
}

// substitutions adds the commands that stand inside words, as in $(date). Each runs in a shell of its own.
func (w *walker) substitutions(node syntax.Node, around step) {
	w.within(node, step{hidden: true, captured: true, optional: around.optional})
	w.folder = around.folder
}

func (w *walker) call(command *syntax.CallExpr, s step) {
	w.substitutions(command, s)
	s.words = make([]string, len(command.Args))
	for i, word := range command.Args {
		s.words[i] = w.text(word.Parts)
	}
	w.steps = append(w.steps, s)
	if hasAny(s.words[:min(len(s.words), 1)], "cd", "pushd", "popd") {
		w.previous, w.folder = w.folder, w.destination(s.words)
	}
}

// destination returns the folder that a command such as cd moves to. A variable in it stays as it was written.
func (w *walker) destination(words []string) string {
	// Without a bound, each of many moves would copy all the moves before it.
	const longestFolder = 512
	switch last := words[len(words)-1]; {
	case last == "-", last == "popd":
		return w.previous
	case len(words) == 1:
		return "~"
	case len(w.folder) > longestFolder:
		return within("$PWD", last)
	default:
		return within(w.folder, last)
	}
}

func (w *walker) redirect(redirect *syntax.Redirect, s *step) {
	w.substitutions(redirect, *s)
	switch redirect.Op {
	case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.RdrClob:
		if file := w.text(redirect.Word.Parts); !strings.HasPrefix(file, "/dev/") {
			s.outputs = append(s.outputs[:len(s.outputs):len(s.outputs)], file)
		}
	case syntax.Hdoc, syntax.DashHdoc:
		if redirect.Hdoc != nil {
			s.input = w.text(redirect.Hdoc.Parts)
		}
	}
}

func (w *walker) text(parts []syntax.WordPart) string {
	texts := make([]string, 0, 4)
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			texts = append(texts, part.Value)
		case *syntax.SglQuoted:
			texts = append(texts, part.Value)
		case *syntax.DblQuoted:
			texts = append(texts, w.text(part.Parts))
		default:
			end := min(int(part.End().Offset()), len(w.script))
			written := w.script[min(int(part.Pos().Offset()), end):end]
			if w.variable != "" && (written == "$"+w.variable || written == "${"+w.variable+"}") {
				written = w.value
			}
			texts = append(texts, written)
		}
	}
	return strings.Join(texts, "")
}
