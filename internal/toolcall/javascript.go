package toolcall

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// scanner finds the calls in JavaScript. It evaluates nothing but literals, and constants that are bound to them.
type scanner struct {
	rest      string
	constants map[string]rawjson.Value
	calls     []NestedCall
	// computed counts the values that could not be read.
	computed int
	depth    int
	// budget is how many bytes constants may still add, since each can double the one before.
	budget int
	flow   flow
	// unrolls is true when a loop over literal names is read once for each.
	unrolls bool
}

func callsIn(source string) []NestedCall {
	s := scanner{rest: source, constants: map[string]rawjson.Value{}, budget: 4*len(source) + 4096}
	s.unrolls = strings.Contains(source, skillFile)
	for s.skipSpace(); s.rest != ""; s.skipSpace() {
		s.token()
	}
	return s.calls
}

// token passes over one token, or over the call or the declaration that it starts.
func (s *scanner) token() {
	if isQuote(s.rest[0]) {
		s.text()
		return
	}
	if s.take("=>") {
		s.flow.enterBranch()
		return
	}
	if s.unrolls && s.rest[0] == '[' {
		s.literal()
		return
	}
	switch word := s.word(); word {
	case "if", "else", "for", "while", "do", "switch", "try", "catch", "function":
		s.flow.enterBranch()
	case "return", "throw", "exit":
		// A return inside brackets that were opened before its branch leaves only a callback.
		inCallback := word == "return" && s.flow.inBranch && s.flow.branchOpen > 0
		s.flow.mayHaveLeft = s.flow.mayHaveLeft || !inCallback
	case "":
		s.flow.pass(s.rest[0])
		s.rest = s.rest[1:]
	case "tools":
		s.call()
	case "const", "let", "var":
		s.declaration()
	default:
		s.mention(word)
	}
}

// mention forgets a constant that the script may be changing here.
func (s *scanner) mention(name string) {
	value := s.constants[name]
	if value == nil || s.mapOver(value) {
		return
	}
	isAssigned := s.startsWith("+=") || s.startsWith("=") && !s.startsWith("==")
	if isAssigned || value.IsArray() || value.IsObject() {
		delete(s.constants, name)
	}
}

func (s *scanner) declaration() {
	name := s.word()
	delete(s.constants, name)
	if s.unrolls && s.take("of ") {
		s.loopOver(name)
		return
	}
	if name == "" || !s.take("=") {
		return
	}
	computed := s.computed
	value := s.sum()
	if value != nil && s.computed == computed && !s.startsWith(".") && !s.startsWith("?") {
		s.constants[name] = value
	}
}

func (s *scanner) call() {
	var tool string
	if s.take(".") {
		tool = s.word()
	} else if s.take("[") {
		tool = s.value().Text()
		s.take("]")
	}
	if !s.take("(") {
		s.calls = append(s.calls, NestedCall{Computed: true}) // the tools are passed on, so anything may be called
		return
	}
	computed := s.computed
	before := s.flow
	args := rawjson.Value("{}")
	if !s.startsWith(")") {
		args = s.value()
	}
	s.flow = before
	s.flow.pass('(')
	if s.take(")") {
		s.flow.pass(')')
	}
	s.calls = append(s.calls, NestedCall{
		Tool:        tool,
		Args:        args,
		Computed:    s.computed > computed,
		Conditional: before.inBranch || before.mayHaveLeft,
		Leading:     !before.mayHaveThrown,
	})
}

// value reads an expression up to the comma or bracket that ends it. It returns nil for one that is computed.
func (s *scanner) value() rawjson.Value {
	value := s.sum()
	if value != nil && s.atEndOfValue() {
		return value
	}
	s.computed++
	s.skipSpace()
	for open := s.flow.open; s.rest != "" && (s.flow.open > open || !s.atEndOfValue()); s.skipSpace() {
		s.nested(s.token)
	}
	return nil
}

// nested runs a step that may recurse, and gives the script up if it nests deeper than any real one.
func (s *scanner) nested(read func()) {
	const deepest = 64
	if s.depth == deepest {
		s.rest = ""
		s.calls = append(s.calls, NestedCall{Computed: true})
		return
	}
	s.depth++
	read()
	s.depth--
}

func (s *scanner) atEndOfValue() bool {
	s.skipSpace()
	return s.rest == "" || strings.IndexByte(",)]}", s.rest[0]) >= 0
}

// sum reads a literal, or strings that are joined with "+".
func (s *scanner) sum() rawjson.Value {
	values := []rawjson.Value{s.literal()}
	for values[len(values)-1].IsString() && s.take("+") {
		values = append(values, s.literal())
	}
	switch {
	case len(values) == 1:
		return values[0]
	case !values[len(values)-1].IsString():
		return nil
	}
	return joinTexts(values, "")
}

func joinTexts(values []rawjson.Value, separator string) rawjson.Value {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.Scalar()
	}
	return rawjson.Quote(strings.Join(texts, separator))
}

func (s *scanner) literal() (value rawjson.Value) {
	computed := s.computed
	switch s.skipSpace(); {
	case s.rest == "":
	case isQuote(s.rest[0]):
		value = s.text()
	case s.take("{"):
		s.nested(func() { value = s.object() })
	case s.take("["):
		s.nested(func() { value = s.array() })
	default:
		value = s.named()
	}
	if s.computed == computed && s.mapOver(value) {
		return nil
	}
	return value
}

// named reads a number, a keyword or a constant. It leaves any other word unread.
func (s *scanner) named() rawjson.Value {
	start := s.rest
	word := s.word()
	if value := s.constant(word); value != nil {
		return value
	}
	if word != "" && rawjson.Check([]byte(word)) == nil {
		return rawjson.Value(word)
	}
	s.rest = start
	return nil
}

func (s *scanner) constant(name string) rawjson.Value {
	value := s.constants[name]
	if len(value) > s.budget {
		return nil
	}
	s.budget -= len(value)
	return value
}

func (s *scanner) object() rawjson.Value {
	var members []rawjson.Value
	for !s.take("}") && s.rest != "" {
		name := s.word()
		if name == "" && s.rest != "" && isQuote(s.rest[0]) {
			name = s.text().Text()
		}
		var value rawjson.Value
		if s.take(":") {
			value = s.value()
		} else if value = s.constant(name); value == nil {
			s.value() // a spread, a method, or the short form of a variable
		}
		if value != nil {
			members = append(members, slices.Concat(rawjson.Quote(name), []byte(":"), value))
		}
		if !s.take(",") && !s.startsWith("}") {
			break
		}
	}
	return rawjson.Join("{", members, ",", "}")
}

func (s *scanner) array() rawjson.Value {
	var elements []rawjson.Value
	for !s.take("]") && s.rest != "" {
		if value := s.value(); value != nil {
			elements = append(elements, value)
		}
		if !s.take(",") && !s.startsWith("]") {
			break
		}
	}
	if !s.take(".join(") {
		return rawjson.Array(elements)
	}
	separator := s.value().Text()
	s.take(")")
	return joinTexts(elements, separator)
}

// text reads a string in any quotes. It returns nil for a template with a part that is computed.
func (s *scanner) text() rawjson.Value {
	quote := s.rest[0]
	escaped := []byte{'"'}
	computed := s.computed
	for s.rest = s.rest[1:]; s.rest != "" && s.rest[0] != quote; {
		switch {
		case s.rest[0] == '\n' && quote != '`':
			return nil // the quote was inside a regular expression
		case quote == '`' && strings.HasPrefix(s.rest, "${"):
			s.rest = s.rest[2:]
			s.nested(func() { escaped = append(escaped, rawjson.Quote(s.value().Scalar()).Inner()...) })
			s.take("}")
		case s.rest[0] == '\\' && len(s.rest) > 1:
			escaped = append(escaped, s.rest[:2]...)
			s.rest = s.rest[2:]
		default:
			escaped = append(escaped, s.rest[0])
			s.rest = s.rest[1:]
		}
	}
	s.rest = s.rest[min(1, len(s.rest)):]
	if s.computed > computed {
		return nil
	}
	// JSON's escapes are JavaScript's common ones, and the decoder takes any other for the character itself.
	return rawjson.Quote(rawjson.Value(append(escaped, '"')).Text())
}

func (s *scanner) word() string {
	s.skipSpace()
	end := 0
	for end < len(s.rest) && (isAlphanumeric(s.rest[end]) || s.rest[end] == '_' || s.rest[end] == '$') {
		end++
	}
	word := s.rest[:end]
	s.rest = s.rest[end:]
	return word
}

func (s *scanner) startsWith(token string) bool {
	s.skipSpace()
	return strings.HasPrefix(s.rest, token)
}

func (s *scanner) take(token string) (found bool) {
	s.skipSpace()
	s.rest, found = strings.CutPrefix(s.rest, token)
	return found
}

// skipSpace also skips comments.
func (s *scanner) skipSpace() {
	for {
		s.rest = strings.TrimLeft(s.rest, " \t\r\n")
		switch {
		case strings.HasPrefix(s.rest, "//"):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
		case strings.HasPrefix(s.rest, "/*"):
			_, s.rest, _ = strings.Cut(s.rest, "*/")
		default:
			return
		}
	}
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
