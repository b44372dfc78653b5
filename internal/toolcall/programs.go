package toolcall

import (
	"slices"
	"strings"
)

func programName(word string) string { return word[strings.LastIndexByte(word, '/')+1:] }

// withoutWrappers returns the command that sudo, timeout and the like run.
func withoutWrappers(words []string) []string {
	for len(words) > 1 {
		switch programName(words[0]) {
		case "sudo", "doas":
			words = afterOptions(words[1:], "-u", "-g")
		case "env":
			words = afterOptions(words[1:], "-u", "-C")
		case "nohup", "time", "exec", "setsid", "stdbuf", "nice", "npx":
			words = afterOptions(words[1:], "-n")
		case "xargs":
			words = afterOptions(words[1:], "-n", "-I", "-P", "-L", "-d")
		case "timeout":
			words = afterOptions(words[1:], "-s", "-k")
			words = words[min(1, len(words)):]
		default:
			if !strings.Contains(words[0], "=") {
				return words
			}
			words = words[1:]
		}
	}
	return words
}

// afterOptions drops the options that args start with. Those named take a value.
func afterOptions(args []string, withValue ...string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if slices.Contains(withValue, args[0]) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

// operands returns the arguments that are no options. The options named take a value.
func operands(args []string, withValue ...string) (found []string) {
	for args = afterOptions(args, withValue...); len(args) > 0; args = afterOptions(args[1:], withValue...) {
		found = append(found, args[0])
	}
	return found
}

func hasAny(args []string, wanted ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(wanted, arg) })
}

func isShell(word string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash"}, programName(word))
}

// shellScript returns the script of a command such as bash -lc SCRIPT.
func shellScript(words []string) (string, bool) {
	if len(words) < 3 || !isShell(words[0]) {
		return "", false
	}
	for i, word := range words[1 : len(words)-1] {
		if strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.Contains(word, "c") {
			return words[i+2], true
		}
	}
	return "", false
}

// innerScript returns the script that a step hands to another shell.
func innerScript(s step) (string, bool) {
	if s.input != "" && isShell(s.words[0]) && len(afterOptions(s.words[1:])) == 0 {
		return s.input, true
	}
	return shellScript(s.words)
}

// effectOfProgram is Read, Lookup, Write or Act for the programs that it knows, and otherwise Run.
func effectOfProgram(name string, args []string) Effect {
	switch name {
	case "cat", "head", "tail", "nl", "less", "more", "bat", "Get-Content":
		return Read
	case "sed":
		if editsInPlace(args) {
			return Write
		}
		return Read
	case "perl":
		if editsInPlace(args) {
			return Write
		}
	case "tee", "mv", "cp", "touch", "ln":
		return Write
	case "cd", "ls", "pwd", "grep", "egrep", "fgrep", "rg", "wc", "sort", "uniq", "cut", "tr", "tree", "which",
		"echo", "printf", "stat", "file", "diff", "cmp", "test", "[", "true", ":", "sleep", "set", "jq", "awk",
		"du", "df", "ps", "pgrep", "date", "whoami", "uname", "basename", "dirname", "realpath", "journalctl":
		return Lookup
	case "find":
		if !hasAny(args, "-delete", "-exec", "-execdir", "-ok", "-okdir") {
			return Lookup
		}
	case "git":
		return effectOfGit(args)
	case "curl":
		if sendsData(args) {
			return Act
		}
	case "sbatch", "qsub", "sendmail", "mail":
		return Act
	default:
		return effectOfSubcommand(name, args)
	}
	return Run
}

func editsInPlace(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		flags, isOption := strings.CutPrefix(arg, "-")
		return isOption && strings.HasPrefix(strings.TrimLeft(flags, "nErzp0"), "i") ||
			strings.HasPrefix(arg, "--in-place")
	})
}

func gitSubcommand(args []string) (name string, rest []string) {
	args = afterOptions(args, "-C", "-c", "--git-dir", "--work-tree")
	if len(args) == 0 {
		return "", nil
	}
	return args[0], args[1:]
}

func effectOfGit(args []string) Effect {
	switch name, rest := gitSubcommand(args); name {
	case "diff", "log", "show", "status", "grep", "blame", "rev-parse", "ls-files", "merge-base":
		return Lookup
	case "branch", "remote":
		if len(rest) == 0 || len(rest) == 1 && hasAny(rest, "-a", "-r", "-v", "-vv", "--show-current") {
			return Lookup
		}
	case "mv":
		return Write
	case "push":
		if !hasAny(rest, "-n") && !onlyPretends(rest) {
			return Act
		}
	}
	return Run
}

// actions has, for each program, the subcommands that reach beyond the working folder.
var actions = map[string][]string{
	"gh":        {"create", "merge", "comment", "close", "reopen", "edit", "review", "delete", "upload"},
	"glab":      {"create", "merge", "note", "close", "delete"},
	"kubectl":   {"apply", "create", "delete", "patch", "scale", "replace"},
	"helm":      {"install", "upgrade", "uninstall", "rollback"},
	"terraform": {"apply", "destroy"},
	"tofu":      {"apply", "destroy"},
	"docker":    {"push"},
	"podman":    {"push"},
	"npm":       {"publish"},
	"pnpm":      {"publish"},
	"yarn":      {"publish"},
	"cargo":     {"publish"},
	"twine":     {"upload"},
}

func effectOfSubcommand(name string, args []string) Effect {
	acting, known := actions[name]
	if !known {
		return Run
	}
	words := operands(args, "-n", "--namespace", "--context", "-R", "--repo")
	if name == "gh" || name == "glab" {
		if hasAny(words[:min(len(words), 1)], "api") && sendsToAPI(args) {
			return Act
		}
		words = words[min(len(words), 1):] // the noun, as in "gh pr create"
	}
	switch verb := words[:min(len(words), 1)]; {
	case hasAny(verb, acting...) && !onlyPretends(args):
		return Act
	case hasAny(verb, "logs", "view", "list", "get", "describe", "diff", "ps"):
		return Lookup
	}
	return Run
}

// sendsToAPI reports whether "gh api" changes something. A field makes it a POST, unless a method is given.
func sendsToAPI(args []string) bool {
	if hasAny(args, "graphql") { // every request is a POST
		return slices.ContainsFunc(args, func(arg string) bool {
			_, query, _ := strings.Cut(arg, "query=")
			return strings.HasPrefix(strings.TrimSpace(query), "mutation")
		})
	}
	hasBody := false
	for _, arg := range args {
		switch strings.ToUpper(strings.TrimPrefix(strings.TrimPrefix(arg, "--method="), "-X")) {
		case "POST", "PUT", "PATCH", "DELETE":
			return true
		case "GET", "HEAD":
			return false
		}
		hasBody = hasBody || hasAnyPrefix(arg, "-f", "-F", "--field", "--raw-field", "--input")
	}
	return hasBody
}

func onlyPretends(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "--dry-run") || arg == "--help" || arg == "-h"
	})
}

// sendsData reports whether curl sends something to another machine.
func sendsData(args []string) bool {
	sends := false
	for _, arg := range args {
		host := strings.TrimPrefix(strings.TrimPrefix(arg, "http://"), "https://")
		if strings.HasPrefix(host, "localhost") || strings.HasPrefix(host, "127.0.0.1") || arg == "-G" {
			return false
		}
		switch strings.TrimPrefix(arg, "-X") {
		case "POST", "PUT", "PATCH", "DELETE", "-d", "-F", "-T", "--json", "--form":
			sends = true
		}
		sends = sends || strings.HasPrefix(arg, "--data")
	}
	return sends
}

func filesReadBy(name string, args []string) []string {
	switch name {
	case "sed":
		return filesAfterScript(args)
	case "head", "tail":
		return operands(args, "-n", "-c")
	case "nl":
		return operands(args, "-b", "-w", "-s", "-v")
	}
	return operands(args)
}

// filesAfterScript returns the files of sed or perl, whose first operand is the script unless an option gave it.
func filesAfterScript(args []string) []string {
	scriptOptions := []string{"-e", "-f", "-pe", "-ne", "--expression"}
	files := slices.DeleteFunc(operands(args, scriptOptions...), func(word string) bool { return word == "" })
	if hasAny(args, scriptOptions...) {
		return files
	}
	return files[min(1, len(files)):]
}

func filesWrittenBy(name string, args []string) []string {
	if name == "git" {
		name, args = gitSubcommand(args)
	}
	switch name {
	case "sed", "perl":
		return filesAfterScript(args)
	case "cp", "ln", "mv":
		return destinations(operands(args))
	}
	return operands(args)
}

// destinations returns the files that a copy makes: the last operand, or the others inside it if it is a folder.
func destinations(files []string) (made []string) {
	if len(files) < 2 {
		return nil
	}
	last := files[len(files)-1]
	if len(files) == 2 && last != "." && !strings.HasSuffix(last, "/") {
		return []string{last}
	}
	for _, file := range files[:len(files)-1] {
		made = append(made, strings.TrimSuffix(last, "/")+"/"+programName(file))
	}
	return made
}
