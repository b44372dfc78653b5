package toolcall

import (
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/compactd/compactd/internal/rawjson"
)

// callsIn returns the calls of tools.NAME in JavaScript. A script that cannot be parsed has none, as it never ran.
func callsIn(source string) []NestedCall {
	tree, err := js.Parse(parse.NewInputString(source), js.Options{Inline: true})
	if err != nil {
		return nil
	}
	known := &literals{variables: map[*js.Var]rawjson.Value{}, budget: 64*len(source) + 4096}
	s := &script{literals: known, unrolls: strings.Contains(source, skillFile)}
	js.Walk(visitor{script: s}, tree)
	return s.calls
}

// script is what a walk over a script has found so far.
type script struct {
	calls    []NestedCall
	literals *literals
	// mayHaveLeft is true after a statement that can end the script, and mayHaveThrown after any call.
	mayHaveLeft, mayHaveThrown bool
	// unrolls is true if a loop over literal names is read once for each.
	unrolls bool
}

// visitor walks one part of a script.
type visitor struct {
	*script
	// inBranch is true in a condition, a loop or a function, which the script may skip.
	inBranch, inFunction bool
}

func (v visitor) Exit(js.INode) {}

// Enter returns the visitor for a node's children, or nil if it has dealt with them.
func (v visitor) Enter(node js.INode) js.IVisitor {
	switch node := node.(type) {
	case *js.CallExpr:
		v.call(node)
		return nil
	case *js.VarDecl:
		v.declare(node)
		return nil
	case *js.Var:
		v.mention(node)
	case *js.BinaryExpr:
		js.Walk(v, node.X)
		v.inBranch = v.inBranch || node.Op == js.AndToken || node.Op == js.OrToken || node.Op == js.NullishToken
		js.Walk(v, node.Y)
		return nil
	case *js.ForOfStmt:
		if declared, ok := node.Init.(*js.VarDecl); ok && v.repeat(node.Value, declared.List, node.Body) {
			return nil
		}
		v.inBranch = true
	case *js.IfStmt, *js.CondExpr, *js.SwitchStmt, *js.TryStmt,
		*js.ForStmt, *js.ForInStmt, *js.WhileStmt, *js.DoWhileStmt:
		v.inBranch = true
	case *js.ArrowFunc, *js.FuncDecl, *js.MethodDecl:
		v.inBranch = true
		v.inFunction = true
	case *js.ReturnStmt:
		js.Walk(v, node.Value)
		v.mayHaveLeft = v.mayHaveLeft || !v.inFunction
		return nil
	case *js.ThrowStmt:
		v.mayHaveLeft = true
	}
	return v
}

// mention is any use of a variable other than to read a literal from it.
func (v visitor) mention(variable *js.Var) {
	if isNamed(variable, "tools") {
		v.calls = append(v.calls, NestedCall{Computed: true}) // the tools are passed on, so anything may be called
	}
	// A list or an object may be changed here, as by push.
	if value := v.literals.of(variable); value.IsArray() || value.IsObject() {
		v.literals.set(variable, nil)
	}
}

// declare notes the literals that constants hold. Any other variable may hold something else by the time it is used.
func (v visitor) declare(node *js.VarDecl) {
	for _, element := range node.List {
		js.Walk(v, &element)
		if variable, ok := element.Binding.(*js.Var); ok && node.TokenType == js.ConstToken {
			v.literals.set(variable, v.literals.whole(element.Default))
		}
	}
}

func (v visitor) call(node *js.CallExpr) {
	object, name := v.literals.member(node.X)
	args := node.Args.List
	if isNamed(object, "tools") {
		v.callTool(name, args)
		return
	}
	if (name == "map" || name == "forEach") && len(args) == 1 {
		if callback, ok := args[0].Value.(*js.ArrowFunc); ok {
			inner := v
			inner.inFunction = true
			if inner.repeat(object, callback.Params.List, &callback.Body) {
				return
			}
		}
	}
	js.Walk(v, node.X)
	js.Walk(v, &node.Args)
	v.mayHaveThrown = true
	v.mayHaveLeft = v.mayHaveLeft || isNamed(node.X, "exit")
}

func (v visitor) callTool(tool string, args []js.Arg) {
	call := NestedCall{Tool: tool, Args: rawjson.Value("{}"), Computed: tool == ""}
	if len(args) > 0 {
		var isWhole bool
		call.Args, isWhole = v.literals.evaluate(args[0].Value)
		if !isWhole {
			call.Computed = true
			js.Walk(v, args[0].Value) // it may hold calls of its own
		}
	}
	call.Conditional = v.inBranch || v.mayHaveLeft
	call.Leading = !v.mayHaveThrown
	v.mayHaveThrown = true
	v.calls = append(v.calls, call)
}

// repeat walks the body of a loop once for each string of a literal list. It reports false for any other loop.
func (v visitor) repeat(list js.IExpr, names []js.BindingElement, body *js.BlockStmt) bool {
	if !v.unrolls || len(names) == 0 {
		return false
	}
	variable, isPlain := names[0].Binding.(*js.Var)
	elements := v.literals.strings(list)
	if !isPlain || len(elements) == 0 || len(elements) > mostUnrolled {
		return false
	}
	v.inBranch = true
	v.unrolls = false // loops within loops would multiply
	for _, element := range elements {
		v.literals.set(variable, rawjson.Quote(element))
		js.Walk(v, body)
	}
	v.unrolls = true
	return true
}

func isNamed(expression js.IExpr, name string) bool {
	variable, ok := expression.(*js.Var)
	return ok && string(variable.Name()) == name
}
