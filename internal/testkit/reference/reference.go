// Package reference writes the manual's tables of flags from the commands' own declarations.
package reference

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/testkit"
)

// group is a heading and the rows of its table.
type group struct {
	title string
	rows  []string
}

// Check requires a page's sections on a command and on the shared flags to be what the flags say, or rewrites them.
func Check(t testkit.T, path string, command *kong.Application, update bool) {
	t.Helper()
	page, err := os.ReadFile(path)
	testkit.Must(t, err)
	shared := sharedGroups(t)
	var tables []string
	for _, g := range shared {
		tables = append(tables, "### "+g.title+"\n\n"+table(g.rows))
	}
	want := withSection(string(page), "Shared flags", strings.Join(tables, "\n"))
	want = withSection(want, command.Name, commandSection(command, shared))
	if update {
		testkit.Must(t, os.WriteFile(path, []byte(want), 0o600))
	} else if want != string(page) {
		t.Errorf("%s is out of date; run go test ./cmd/... -p 1 -update", path)
	}
}

// sharedGroups are the sets of flags that several commands embed. The page shows each once.
func sharedGroups(t testkit.T) []group {
	t.Helper()
	groupOf := func(title string, flags any) group {
		parser, err := kong.New(flags)
		testkit.Must(t, err)
		return group{title, rowsOf(parser.Model.Node)}
	}
	return []group{
		groupOf("Policy", &cli.PolicyFlags{}),
		groupOf("LLM", &cli.LLMFlags{}),
		groupOf("NATS", &cli.NATSFlags{}),
		groupOf("Logging", &cli.LogFlags{}),
	}
}

// withSection replaces the text under a second-level heading, or appends the section.
func withSection(page, title, text string) string {
	heading := "\n## " + title + "\n\n"
	before, rest, _ := strings.Cut(page, heading)
	after := ""
	if end := strings.Index(rest, "\n## "); end >= 0 {
		after = rest[end:]
	}
	return before + heading + text + after
}

// commandSection has a subsection for each set of subcommands that take the same flags. A link stands for
// the flags of a shared group, except for one whose default the command changes.
func commandSection(command *kong.Application, shared []group) string {
	var items []string
	users := map[string][]string{}
	for _, node := range append([]*kong.Node{command.Node}, command.Leaves(true)...) {
		name, _, _ := strings.Cut(node.Path(), " ")
		for _, row := range rowsOf(node) {
			item := linkOrRow(row, shared)
			if users[item] == nil {
				items = append(items, item)
			}
			if !slices.Contains(users[item], name) {
				users[item] = append(users[item], name)
			}
		}
	}
	var titles []string
	links, rows := map[string][]string{}, map[string][]string{}
	for _, item := range items {
		title := strings.Join(users[item], ", ")
		if !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
		if strings.HasPrefix(item, "|") {
			rows[title] = append(rows[title], item)
		} else {
			links[title] = append(links[title], item)
		}
	}
	var paragraphs []string
	for _, title := range titles {
		if title != "" {
			paragraphs = append(paragraphs, "### "+title+"\n")
		}
		if links[title] != nil {
			paragraphs = append(paragraphs, "Shared flags: "+strings.Join(links[title], ", ")+".\n")
		}
		if rows[title] != nil {
			paragraphs = append(paragraphs, table(rows[title]))
		}
	}
	return strings.Join(paragraphs, "\n")
}

func linkOrRow(row string, shared []group) string {
	for _, g := range shared {
		if slices.Contains(g.rows, row) {
			return fmt.Sprintf("[%s](#%s)", g.title, strings.ToLower(g.title))
		}
	}
	return row
}

func rowsOf(node *kong.Node) (rows []string) {
	for _, flag := range node.Flags {
		if flag.Name == "help" || flag.Name == "version" {
			continue
		}
		usage := "--" + flag.Name
		if flag.Default != "" {
			usage += "=" + flag.Default
		}
		meaning := flag.Help
		for _, variable := range flag.Envs {
			if variable != "-" && !strings.HasPrefix(variable, "COMPACTD_") {
				meaning += " Also `" + variable + "`."
			}
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s |\n", usage, meaning))
	}
	return rows
}

func table(rows []string) string { return "| Flag | Meaning |\n|---|---|\n" + strings.Join(rows, "") }
