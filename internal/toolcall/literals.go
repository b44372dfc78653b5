package toolcall

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/compactd/compactd/internal/rawjson"
)

// literals turns JavaScript expressions into JSON. It runs nothing: it
// knows literals, constants that hold them, and strings that are joined.
type literals struct {
	variables map[*js.Var]rawjson.Value
	// budget is how many bytes evaluating may still produce, since each variable can double the one before.
	budget int
}

// declared returns the declaration that a use of a variable refers to.
func declared(variable *js.Var) *js.Var {
	for variable.Link != nil {
		variable = variable.Link
	}
	return variable
}

func (l *literals) of(variable *js.Var) rawjson.Value { return l.variables[declared(variable)] }

func (l *literals) set(variable *js.Var, value rawjson.Value) {
	l.variables[declared(variable)] = value
}

// whole returns an expression's value, or nil if any of it is computed.
func (l *literals) whole(expression js.IExpr) rawjson.Value {
	if value, isWhole := l.evaluate(expression); isWhole {
		return value
	}
	return nil
}

// evaluate returns as much of an expression as is literal, which may be nothing.
func (l *literals) evaluate(expression js.IExpr) (value rawjson.Value, isWhole bool) {
	if l.budget--; l.budget < 0 {
		return nil, false
	}
	switch e := expression.(type) {
	case *js.ObjectExpr:
		return l.object(e)
	case *js.ArrayExpr:
		return l.array(e)
	case *js.GroupExpr:
		return l.evaluate(e.X)
	case *js.Var:
		value = l.of(e)
	case *js.LiteralExpr:
		value = scalar(e)
	case *js.TemplateExpr:
		value = l.template(e)
	case *js.BinaryExpr:
		if x, y := l.whole(e.X), l.whole(e.Y); e.Op == js.AddToken && x.IsString() && y.IsString() {
			value = rawjson.Quote(x.Text() + y.Text())
		}
	case *js.CallExpr:
		value = l.joined(e)
	}
	l.budget -= len(value)
	return value, value != nil
}

func scalar(literal *js.LiteralExpr) rawjson.Value {
	if literal.TokenType == js.StringToken {
		return rawjson.Quote(unescape(literal.Data[1 : len(literal.Data)-1]))
	}
	if rawjson.Check(literal.Data) != nil {
		return nil // such as a regular expression
	}
	return literal.Data
}

// unescape relies on JSON's escapes being JavaScript's common ones. The
// decoder takes any other for the character itself.
func unescape(text []byte) string {
	return rawjson.Value(slices.Concat([]byte(`"`), text, []byte(`"`))).Text()
}

func (l *literals) object(e *js.ObjectExpr) (value rawjson.Value, isWhole bool) {
	isWhole = true
	var members []rawjson.Value
	for _, property := range e.List {
		member, isLiteral := l.evaluate(property.Value)
		if member == nil || property.Name == nil || property.Name.IsComputed() {
			isWhole = false
			continue
		}
		isWhole = isWhole && isLiteral
		name := strings.Trim(string(property.Name.Literal.Data), `"'`)
		members = append(members, slices.Concat(rawjson.Quote(name), []byte(":"), member))
	}
	return rawjson.Join("{", members, ",", "}"), isWhole
}

func (l *literals) array(e *js.ArrayExpr) (value rawjson.Value, isWhole bool) {
	isWhole = true
	var elements []rawjson.Value
	for _, item := range e.List {
		element, isLiteral := l.evaluate(item.Value)
		isWhole = isWhole && isLiteral && !item.Spread
		if element != nil && !item.Spread {
			elements = append(elements, element)
		}
	}
	return rawjson.Array(elements), isWhole
}

// template reads a string in backquotes. Its parts come with their delimiters: "`", "${" and "}".
func (l *literals) template(e *js.TemplateExpr) rawjson.Value {
	decode := unescape
	if object, name := l.member(e.Tag); isNamed(object, "String") && name == "raw" {
		decode = func(text []byte) string { return string(text) }
	} else if e.Tag != nil {
		return nil
	}
	var text strings.Builder
	for _, part := range e.List {
		value := l.whole(part.Expr)
		if value == nil {
			return nil
		}
		text.WriteString(decode(part.Value[1:len(part.Value)-2]) + value.Scalar())
	}
	return rawjson.Quote(text.String() + decode(e.Tail[1:len(e.Tail)-1]))
}

// joined reads a call such as ["ls", "pwd"].join("; ").
func (l *literals) joined(call *js.CallExpr) rawjson.Value {
	list, name := l.member(call.X)
	if name != "join" || len(call.Args.List) != 1 {
		return nil
	}
	texts, separator := l.strings(list), l.whole(call.Args.List[0].Value)
	if texts == nil || !separator.IsString() {
		return nil
	}
	return rawjson.Quote(strings.Join(texts, separator.Text()))
}

// strings returns the elements of a literal list of strings, and nil for any other expression.
func (l *literals) strings(list js.IExpr) (texts []string) {
	for element := range l.whole(list).Elements() {
		if !element.IsString() {
			return nil
		}
		texts = append(texts, element.Text())
	}
	return texts
}

// member splits object.name and object["name"]. The name is "" if it is computed, and both are for anything else.
func (l *literals) member(expression js.IExpr) (object js.IExpr, name string) {
	switch e := expression.(type) {
	case *js.DotExpr:
		return e.X, e.Y.String()
	case *js.IndexExpr:
		return e.X, l.whole(e.Y).Text()
	}
	return nil, ""
}
