package toolcall

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// commandText returns a command given as text or as ["bash", "-lc", script].
func commandText(command rawjson.Value) string {
	if !command.IsArray() {
		return command[:min(len(command), 4*maxSubjectBytes)].Text()
	}
	var words []string
	for word := range command.Elements() {
		words = append(words, word.Text())
	}
	if len(words) == 3 && strings.HasPrefix(words[1], "-") && strings.HasSuffix(words[1], "c") {
		return words[2]
	}
	return strings.Join(words, " ")
}

// publishes reports whether a command reaches beyond the working folder, and so must not be run twice.
func publishes(command string) bool {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(command, phrase) })
	}
	if strings.HasPrefix(command, "grep ") || strings.HasPrefix(command, "rg ") {
		return false
	}
	if has("git push", " pr create", " pr merge", " issue create") ||
		has("kubectl apply", "terraform apply", "npm publish", "sbatch ") {
		return true
	}
	sendsData := has(" -d ", " --data", " --json", " -F ", "POST", "PUT", "PATCH", "DELETE")
	return has("curl ") && sendsData && !has("localhost", "127.0.0.1")
}

// describeCommand tells commands that only look from those that may act. It is
// no shell parser: whatever it does not recognise may act.
func describeCommand(command string) Use {
	use := Use{Effect: Lookup, Subject: withoutChangeOfFolder(command)}
	if publishes(use.Subject) {
		use.Effect = Act
		return use
	}
	if len(command) > maxSubjectBytes || redirects(command) {
		use.Effect = Run
		return use
	}
	acts := false
	for _, words := range simpleCommands(command) {
		switch effectOfCommand(words) {
		case Run:
			acts = true
		case Read:
			for _, word := range words[1:] {
				if strings.ContainsAny(word, "./") && !strings.ContainsAny(word, "*$,^>") && word[0] != '-' &&
					!strings.HasSuffix(word, "/p") {
					use.Effect = Read
					use.Paths = append(use.Paths, word)
				}
			}
		}
	}
	if acts {
		use.Effect = Run
	}
	return use
}

func withoutChangeOfFolder(command string) string {
	if folder, rest, ok := strings.Cut(command, " && "); ok && strings.HasPrefix(folder, "cd ") {
		return rest
	}
	return command
}

// redirects reports whether a command may write its output to a file.
func redirects(command string) bool {
	harmless := 0
	for _, redirect := range []string{"2>&1", ">/dev/null", "> /dev/null"} {
		harmless += strings.Count(command, redirect)
	}
	return strings.Count(command, ">") > harmless
}

// simpleCommands splits a command line at pipes and separators, into words without their quotes.
func simpleCommands(line string) (commands [][]string) {
	words := make([]string, 0, 8)
	for at := 0; at <= len(line); at++ {
		end := at
		switch {
		case at == len(line) || strings.IndexByte("|;&\n", line[at]) >= 0:
			if len(words) > 0 {
				commands = append(commands, words)
				words = words[len(words):]
			}
		case line[at] == '\'' || line[at] == '"':
			for end++; end < len(line) && line[end] != line[at]; {
				end++
			}
			words = append(words, line[at+1:end])
			at = min(end, len(line)-1)
		case line[at] > ' ':
			for end < len(line) && line[end] > ' ' && (strings.IndexByte("|;&", line[end]) < 0 || line[end-1] == '>') {
				end++
			}
			words = append(words, line[at:end])
			at = end - 1
		}
	}
	return commands
}

func effectOfCommand(words []string) Effect {
	second := ""
	if len(words) > 1 {
		second = words[1]
	}
	switch words[0] {
	case "cat", "head", "tail", "nl", "less", "Get-Content":
		return Read
	case "sed":
		if second == "-n" {
			return Read
		}
	case "cd", "ls", "pwd", "grep", "rg", "wc", "sort", "uniq", "cut", "tree", "which", "echo", "stat", "file", "diff":
		return Lookup
	case "find":
		if all := strings.Join(words, " "); !strings.Contains(all, " -delete") && !strings.Contains(all, " -exec") {
			return Lookup
		}
	case "git":
		if second == "diff" || second == "log" || second == "show" || second == "status" || second == "grep" ||
			second == "blame" {
			return Lookup
		}
	}
	return Run
}
