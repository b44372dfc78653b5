package analysis_test

import (
	"slices"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func reading(paths ...string) (steps []Step) {
	for _, path := range paths {
		steps = append(steps, Tool("read_file", "text", "path", path))
	}
	return steps
}

func TestFilesAreToldApartByTheirPath(t *testing.T) {
	t.Parallel()
	inShop := []string{"/shop/go.mod", "go.mod"}
	onWindows := []string{`C:\shop\go.mod`, "go.mod"}
	for rule, c := range map[string]struct {
		// named are the paths in the session's calls.
		named      []string
		one, other string
		same       bool
	}{
		"one base name in two folders":       {inShop, "api/main.go", "web/main.go", false},
		"a base name is not a deeper file":   {inShop, "main.go", "/shop/api/main.go", false},
		"dots and doubled slashes":           {nil, "./api//x/../main.go", "api/main.go", true},
		"backslashes":                        {nil, `api\main.go`, "api/main.go", true},
		"case matters":                       {nil, "Main.go", "main.go", false},
		"a path under the working folder":    {inShop, "api/main.go", "/shop/api/main.go", true},
		"a path that leaves it":              {inShop, "../lib/a.go", "/lib/a.go", true},
		"the same path under another folder": {inShop, "api/main.go", "/blog/api/main.go", false},
		"no call shows the working folder":   {[]string{"/shop/go.mod"}, "go.mod", "/shop/go.mod", false},
		"a working folder on a drive":        {onWindows, `api\main.go`, `C:\shop\api\main.go`, true},
		"the same path on another drive":     {onWindows, `api\main.go`, `D:\shop\api\main.go`, false},
		"the folder with the most matches wins": {
			[]string{"/blog/a.go", "/shop/a.go", "/shop/b.go", "a.go", "b.go"}, "a.go", "/shop/a.go", true,
		},
		"of equals, always the first by name": {
			[]string{"/shop/a.go", "/blog/a.go", "a.go"}, "a.go", "/blog/a.go", true,
		},
	} {
		s := analyse(t, User("Go."), reading(c.named...))
		Equal(t, rule, s.File(c.one) == s.File(c.other), c.same)
	}
}

func TestAnUnchangedNoticePointsToTheTextThatItStandsFor(t *testing.T) {
	t.Parallel()
	const notice = "File unchanged since last read."
	read := func(path, text string, more ...any) Step {
		return Tool("Read", text, append([]any{"file_path", path}, more...)...)
	}
	failed := read("a.go", "No access.")
	failed.Calls[0].Failed = true
	for rule, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"the newest read of the file": {Script(read("a.go", "ONE"), read("a.go", "TWO"), read("a.go", notice)), "TWO"},
		"not an earlier notice":       {Script(read("a.go", "ONE"), read("a.go", notice), read("a.go", notice)), "ONE"},
		"not a read that failed":      {Script(read("a.go", "ONE"), failed, read("a.go", notice)), "ONE"},
		"not a file of the same name": {Script(read("api/a.go", "ONE"), read("web/a.go", notice)), ""},
		"the read of the same lines": {
			Script(read("a", "ONE", "offset", 1), read("a", "TWO", "offset", 9), read("a", notice, "offset", 1)),
			"ONE",
		},
		"a path with a dot":       {Script(read("./a.go", "ONE"), read("a.go", notice)), "ONE"},
		"a path that was in full": {Script(read("/shop/a.go", "ONE"), read("a.go", notice)), "ONE"},
		"a path that is now in full": {
			Script(read("api/a.go", "ONE"), read("a.go", "TWO"), read("/shop/api/a.go", notice)), "ONE",
		},
		"not a deeper file of that name": {
			Script(read("/shop/a.go", "ONE"), read("/shop/api/a.go", "TWO"), read("a.go", notice)), "ONE",
		},
		"not one in another folder": {Script(read("/shop/a.go", "ONE"), read("/blog/a.go", notice)), ""},
		"a skill's body": {
			Script(launching("RULES"), launching("The skill is already loaded above.")), "RULES",
		},
	} {
		s := inFormat(t, "anthropic", User("Go."), c.steps)
		got := ""
		for _, b := range s.Transcript.Blocks {
			if slices.Contains(s.PointersTo(b), lastBlock(s)) {
				got += b.Text()
			}
		}
		Equal(t, rule, got, c.want)
	}
}
