package testkit

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// CheckReference requires a page's section on a command to be what its flags say, or rewrites it.
func CheckReference(t T, path string, command *kong.Application, update bool) {
	t.Helper()
	page, err := os.ReadFile(path)
	Must(t, err)
	heading := "\n## " + command.Name + "\n\n"
	before, rest, _ := strings.Cut(string(page), heading)
	after := ""
	if end := strings.Index(rest, "\n## "); end >= 0 {
		after = rest[end:]
	}
	want := before + heading + reference(command) + after
	if update {
		Must(t, os.WriteFile(path, []byte(want), 0o600))
	} else if want != string(page) {
		t.Errorf("%s is out of date; run go test ./cmd/... -p 1 -update", path)
	}
}

// reference has a table for each set of subcommands that share flags.
func reference(command *kong.Application) string {
	var rows []string
	users := map[string][]string{}
	for _, leaf := range append([]*kong.Node{command.Node}, command.Leaves(true)...) {
		for _, flag := range leaf.Flags {
			variables := slices.DeleteFunc(
				slices.Clone(flag.Envs),
				func(name string) bool { return name == "-" || strings.HasPrefix(name, "COMPACTD_") },
			)
			row := fmt.Sprintf(
				"| `--%s` | %s | %s |\n",
				flag.Name,
				flag.Default,
				strings.Join(append([]string{flag.Help}, variables...), " Also "),
			)
			name, _, _ := strings.Cut(leaf.Path(), " ")
			if users[row] == nil {
				rows = append(rows, row)
			}
			if !slices.Contains(users[row], name) {
				users[row] = append(users[row], name)
			}
		}
	}
	var titles []string
	tables := map[string]string{}
	for _, row := range rows {
		title := strings.Join(users[row], ", ")
		if tables[title] == "" {
			titles = append(titles, title)
		}
		tables[title] = cmp.Or(tables[title], "| Flag | Default | Meaning |\n|---|---|---|\n") + row
	}
	var sections []string
	for _, title := range titles {
		sections = append(sections, strings.TrimPrefix("### "+title+"\n\n", "### \n\n")+tables[title])
	}
	return strings.Join(sections, "\n")
}
