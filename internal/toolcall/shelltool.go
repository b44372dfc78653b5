package toolcall

import "regexp"

// shellNames matches "Bash", "run_shell_command" and "exec_command", but not "run_query" or "KillShell".
var shellNames = regexp.MustCompile(`(?i)^(?:(?:run|exec|execute|local|in)_?)*` +
	`(?:bash|shell|terminal|powershell|command|cmd)(?:_?(?:command|cmd|exec|tool))?s?$`)

// IsShell reports whether a tool's name says that it runs shell commands.
func IsShell(tool string) bool { return shellNames.MatchString(withoutServer(tool)) }
