package toolcall

import (
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// flow follows enough of a script's control flow to tell whether the current place is sure to be reached.
type flow struct {
	// open counts the brackets around the place.
	open int
	// inBranch is true in a condition, a loop or a function, which began inside branchOpen brackets.
	inBranch   bool
	branchOpen int
	// mayHaveLeft is true after a statement that can end the script, and mayHaveThrown after any call.
	mayHaveLeft, mayHaveThrown bool
}

func (f *flow) enterBranch() {
	if !f.inBranch {
		f.inBranch = true
		f.branchOpen = f.open
	}
}

// pass notes a punctuation mark. A branch ends with its statement, its block, or the brackets around it.
func (f *flow) pass(mark byte) {
	switch mark {
	case '?', '&', '|':
		f.enterBranch()
	case '(':
		f.mayHaveThrown = true
		f.open++
	case '[', '{':
		f.open++
	case ')', ']', '}':
		f.open--
	}
	endsStatement := mark == ';' || mark == '}'
	if f.open < f.branchOpen || f.open == f.branchOpen && endsStatement {
		f.inBranch = false
	}
}

// mapOver reads ".map(name => …)" once for each string of a list, and reports whether that is what followed.
func (s *scanner) mapOver(list rawjson.Value) bool {
	if !s.unrolls || !isListOfStrings(list) || !s.take(".map(") && !s.take(".forEach(") {
		return false
	}
	s.flow.pass('(')
	s.take("async")
	inBrackets := s.take("(")
	name := s.word()
	if inBrackets && !s.take(")") {
		s.flow.pass('(')
		return true
	}
	if s.take("=>") {
		s.repeat(name, list)
	}
	return true
}

// loopOver reads the rest of "for (const name of list) …" once for each string of the list.
func (s *scanner) loopOver(name string) {
	computed := s.computed
	list := s.sum()
	if s.computed == computed && isListOfStrings(list) && s.take(")") {
		s.flow.pass(')')
		s.repeat(name, list)
	}
}

// repeat reads the branch that starts here with a name bound to each element in turn.
func (s *scanner) repeat(name string, list rawjson.Value) {
	s.flow.enterBranch()
	body := s.rest
	before := s.flow
	s.unrolls = false // loops within loops would multiply
	for element := range list.Elements() {
		s.rest = body
		s.flow = before
		s.constants[name] = element
		for s.skipSpace(); s.rest != "" && s.flow.inBranch; s.skipSpace() {
			s.nested(s.token)
		}
	}
	s.unrolls = true
	delete(s.constants, name)
}

func isListOfStrings(list rawjson.Value) bool {
	if !list.IsArray() {
		return false
	}
	elements := slices.Collect(list.Elements())
	return len(elements) <= mostUnrolled &&
		!slices.ContainsFunc(elements, func(element rawjson.Value) bool { return !element.IsString() })
}
