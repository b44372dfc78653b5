package pipeline

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
)

// fileStartTokens is how much the summarizer sees of a file that was written whole.
const fileStartTokens = 120

// renderArguments renders an edit as its changed lines, and any other call as the two ends of its arguments.
func renderArguments(call *analysis.Call, arguments string) string {
	if call == nil || call.Effect != toolcall.Write {
		return ends(arguments, excerptTokens)
	}
	var lines []string
	for _, nested := range call.Nested {
		lines = append(lines, changesIn(nested.Args)...)
	}
	switch {
	case len(call.Nested) > 0:
	case rawjson.Check([]byte(arguments)) == nil:
		lines = changesIn(rawjson.Trim([]byte(arguments)))
	default:
		lines = patchChanges(arguments)
	}
	if len(lines) == 0 {
		return ends(arguments, excerptTokens)
	}
	return ends(strings.Join(call.Paths, " ")+"\n"+strings.Join(lines, "\n"), editTokens)
}

// changesIn returns the changed lines of every edit in a call's arguments, however deep they lie.
func changesIn(arguments rawjson.Value) (lines []string) {
	if arguments.IsString() {
		return patchChanges(arguments.Text())
	}
	for element := range arguments.Elements() {
		lines = append(lines, changesIn(element)...)
	}
	var before, after string
	for name, value := range arguments.Members() {
		key := strings.ToLower(strings.ReplaceAll(string(name), "_", ""))
		if !value.IsString() {
			key = ""
		}
		switch key {
		case "oldstring", "oldstr", "oldtext", "search":
			before = value.Text()
		case "newstring", "newstr", "newtext", "newsource", "inserttext", "replace":
			after = value.Text()
		case "content", "contents", "filetext":
			lines = append(lines, fileStart(value.Text()))
		default:
			lines = append(lines, changesIn(value)...)
		}
	}
	return append(lines, replacementChanges(before, after)...)
}

func fileStart(text string) string {
	text = secrets.Mask(text)
	start := tokens.Prefix(text, fileStartTokens)
	if len(start) < len(text) {
		start += "\n[…]"
	}
	return "written:\n" + start
}

// replacementChanges leaves out the lines that both texts have, which mostly serve to find the place.
// If that leaves nothing, lines were only reordered, and both texts are shown whole.
func replacementChanges(before, after string) []string {
	// Some secrets span lines, so they are masked while the texts are whole.
	old := linesOf(secrets.Mask(before))
	updated := linesOf(secrets.Mask(after))
	changes := slices.Concat(markMissing("-", old, updated), markMissing("+", updated, old))
	if len(changes) == 0 {
		return slices.Concat(markMissing("-", old, nil), markMissing("+", updated, nil))
	}
	return changes
}

func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

// markMissing returns, each after the mark, the lines that have no counterpart among the others.
func markMissing(mark string, lines, others []string) (missing []string) {
	unmatched := map[string]int{}
	for _, line := range others {
		unmatched[line]++
	}
	for _, line := range lines {
		unmatched[line]--
		if unmatched[line] < 0 {
			missing = append(missing, mark+line)
		}
	}
	return missing
}

// patchChanges returns a patch without its lines of context, and nothing for a text that is no patch.
func patchChanges(text string) []string {
	lines := linesOf(text)
	isHeader := func(line string) bool { return strings.HasPrefix(line, "*** ") || strings.HasPrefix(line, "@@") }
	if !slices.ContainsFunc(lines, isHeader) {
		return nil
	}
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, " ") })
}
