package released

import (
	"fmt"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

// surfaces list, one fact a line, what a user's program can depend on. Each release has a file of each.
var surfaces = map[string]func(*testing.T) []string{
	"client.txt": clientSurface,
	"flags.txt":  flagSurface,
	"wire.txt":   wireSurface,
}

// The promise covers the names that the manual of the last release showed, apart from those that the changelog names.
func TestNothingThatTheManualShowedGoesAway(t *testing.T) {
	t.Parallel()
	changelog := rig.ReadFile(t, "../../CHANGELOG.md")
	isAnnounced := func(line string) bool {
		return slices.ContainsFunc(quotedName.FindAllStringSubmatch(changelog, -1), func(name []string) bool {
			return strings.Contains(changelog, name[0]+" is gone") && strings.Contains(line, name[1])
		})
	}
	for file, list := range surfaces {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			today := list(t)
			released := strings.TrimSpace(string(v2.stored(t, "surface/"+file)))
			for line := range strings.SplitSeq(released, "\n") {
				if !slices.Contains(today, line) && !isAnnounced(line) {
					t.Errorf("released, but now gone or changed: %s", line)
				}
			}
		})
	}
}

var quotedName = regexp.MustCompile("`([^`]+)`")

// exported returns the exported objects of one of this module's packages, as the compiler sees them.
func exported(t *testing.T, dir string) (objects []types.Object) {
	t.Helper()
	path := "github.com/compactd/compactd/" + dir
	file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
	Must(t, err)
	open := func(string) (io.ReadCloser, error) { return os.Open(strings.TrimSpace(string(file))) }
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
	Must(t, err)
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
	}
	return objects
}

func clientSurface(t *testing.T) (lines []string) {
	for _, object := range exported(t, "client") {
		name := object.Name()
		switch object := object.(type) {
		case *types.Const:
			lines = append(lines, fmt.Sprintf("const %s %s = %s", name, typeText(object.Type()), object.Val()))
		case *types.Var:
			lines = append(lines, "var "+name+" "+typeText(object.Type()))
		case *types.Func:
			lines = append(lines, "func "+name+" "+typeText(object.Type()))
		case *types.TypeName:
			lines = append(lines, typeSurface(name, object.Type())...)
		}
	}
	return lines
}

// typeSurface lists a type with its exported fields and methods.
func typeSurface(name string, typ types.Type) (lines []string) {
	if fields, ok := typ.Underlying().(*types.Struct); ok {
		lines = append(lines, "type "+name+" struct")
		for i := range fields.NumFields() {
			field := fields.Field(i)
			if !field.Exported() {
				continue
			}
			lines = append(lines, fmt.Sprintf("field %s.%s %s", name, field.Name(), typeText(field.Type())))
			if key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); key != "" {
				lines = append(lines, fmt.Sprintf("json %s.%s %s", name, field.Name(), key))
			}
		}
	} else {
		lines = append(lines, "type "+name+" "+typeText(typ.Underlying()))
	}
	for receiver, typ := range map[string]types.Type{name: typ, "*" + name: types.NewPointer(typ)} {
		for method := range types.NewMethodSet(typ).Methods() {
			if object := method.Obj(); object.Exported() {
				lines = append(
					lines,
					fmt.Sprintf("method (%s).%s %s", receiver, object.Name(), typeText(object.Type())),
				)
			}
		}
	}
	return lines
}

// typeText writes a type without the names of parameters, which no caller depends on.
func typeText(typ types.Type) string {
	if f, ok := typ.(*types.Signature); ok {
		typ = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(typ, (*types.Package).Name)
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range tuple.Variables() {
		variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
	}
	return types.NewTuple(variables...)
}

var (
	helpFlag     = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+=?)`)
	helpVariable = regexp.MustCompile(`\$[A-Z][A-Z_]+`)
)

// flagSurface reads each command's help. A flag that takes a value ends in "=".
func flagSurface(t *testing.T) (lines []string) {
	for _, command := range []string{
		"worker", "publisher", "publisher compact", "publisher batch", "publisher submit", "publisher result",
		"publisher replay", "publisher recall", "publisher restore", "publisher status",
		"publisher dead list", "publisher dead show", "publisher dead redrive", "publisher dead purge",
		"gateway", "gateway serve", "gateway run", "gateway probe",
	} {
		words := strings.Fields(command + " --help")
		help := rig.Finish(t, rig.Command(t, words[0], words[1:]...)).Exits(t, 0).Out
		for _, match := range helpFlag.FindAllStringSubmatch(help, -1) {
			short, long := match[1], match[2]
			lines = append(lines, command+" "+long)
			if short != "" {
				lines = append(lines, command+" "+long+" "+short)
			}
		}
		for _, variable := range helpVariable.FindAllString(help, -1) {
			lines = append(lines, command+" "+variable)
		}
	}
	return lines
}

func wireSurface(t *testing.T) []string {
	return slices.Concat(
		wireFields("event", reflect.TypeFor[events.Request]()),
		wireFields("result", reflect.TypeFor[events.Result]()),
		wireValues(t),
		subjects(t),
	)
}

// wireFields lists a body's keys, nested ones too, each with its kind.
func wireFields(path string, typ reflect.Type) []string {
	for typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	if typ.Kind() == reflect.Slice {
		return wireFields(path+"[]", typ.Elem())
	}
	lines := []string{"field " + path + " " + typ.Kind().String()}
	if typ.Kind() != reflect.Struct {
		return lines
	}
	for field := range typ.Fields() {
		tag, ok := field.Tag.Lookup("msgpack")
		if !ok {
			tag = field.Tag.Get("json")
		}
		if key, _, _ := strings.Cut(tag, ","); key != "" && key != "-" {
			lines = append(lines, wireFields(path+"."+key, field.Type)...)
		}
	}
	return lines
}

// wireValues lists header names, statuses, codes and option values. Their Go names are free to change.
func wireValues(t *testing.T) (lines []string) {
	for _, object := range slices.Concat(exported(t, "internal/events"), exported(t, "internal/queue")) {
		if c, ok := object.(*types.Const); ok && c.Val().Kind() == constant.String {
			lines = append(lines, "value "+constant.StringVal(c.Val()))
		}
	}
	return lines
}

// subjects lists what a worker sets up on an empty server.
func subjects(t *testing.T) (lines []string) {
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{})
	js, err := jetstream.New(rig.Connect(t, url))
	Must(t, err)
	streams := js.ListStreams(rig.Context(t))
	for stream := range streams.Info() {
		for _, subject := range stream.Config.Subjects {
			lines = append(lines, "stream "+stream.Config.Name+" "+subject)
		}
		if republish := stream.Config.RePublish; republish != nil {
			lines = append(lines, "republish "+republish.Source+" "+republish.Destination)
		}
	}
	Must(t, streams.Err())
	return lines
}
