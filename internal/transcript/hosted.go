package transcript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// The Responses API defines some tools that the agent runs: the shell, patches, the computer and
// programs. Each has item types of its own, which this file reads as ordinary calls and results.

func readHostedCall(b *Block, kind string) {
	item := b.raw.Map()
	b.Kind = Call
	b.Tool = strings.TrimSuffix(kind, "_call")
	switch {
	case item["action"].IsObject():
		b.source = item["action"]
	case item["operation"].IsObject():
		b.source = item["operation"]
	case item["actions"].IsArray():
		b.source = objectOf("actions", item["actions"])
	default:
		b.source = objectOf("code", item["code"])
	}
}

func readHostedResult(b *Block, kind string, f *fields) {
	b.Kind = Result
	b.source = f.output
	b.Running = f.isRunning()
	b.Failed = f.status.Is(`"failed"`) || f.status.Is(`"incomplete"`)
	switch {
	case kind == "program_output":
		b.source = b.raw.Get("result")
	case kind == "computer_call_output":
		b.Irreplaceable = true
		b.source = nil
		if f.output.IsObject() {
			b.source = rawjson.Array([]rawjson.Value{f.output}) // the screenshot is its one attachment
		}
	case kind == "shell_call_output" && f.output.IsArray():
		b.source = rawjson.Quote(shellText(f.output))
	case kind == "local_shell_call_output":
		wrapped := rawjson.Trim([]byte(f.output.Text()))
		exitCode := wrapped.Get("metadata").Get("exit_code")
		if printed := wrapped.Get("output"); printed.IsString() && !exitCode.IsNull() {
			b.source = rawjson.Quote("Exit code: " + exitCode.Scalar() + "\n" + printed.Text())
		}
	}
}

// replacement matches the start of what compactd puts in the place of a shell's output: a stub, a skill's
// marker, or the output cut short. Each tells the outcome itself, and must read back as it was written.
var replacement = regexp.MustCompile(`^(\[pruned: |\[SKILL_PRUNED:|\[\w+\] name=|Exit code: |Timed out\n)`)

// shellText is the outcome of a shell call's commands, and then what each of them printed.
func shellText(commands rawjson.Value) string {
	var printed []string
	for command := range commands.Elements() {
		printed = append(printed, command.Get("stdout").Text(), command.Get("stderr").Text())
	}
	printed = slices.DeleteFunc(printed, func(text string) bool { return text == "" })
	text := strings.Join(printed, "\n")
	outcome := shellOutcome(commands)
	switch {
	case len(printed) == 1 && replacement.MatchString(text) && !contradicts(text, outcome):
		return text
	case outcome.Get("type").Is(`"timeout"`):
		return "Timed out\n" + text
	case outcome.Get("exit_code").IsNull():
		return text
	}
	return exitLine(outcome) + text
}

func exitLine(outcome rawjson.Value) string {
	return "Exit code: " + outcome.Get("exit_code").Scalar() + "\n"
}

// contradicts reports whether a command printed an exit code that is not its own.
func contradicts(text string, outcome rawjson.Value) bool {
	return strings.HasPrefix(text, "Exit code: ") && !strings.HasPrefix(text, exitLine(outcome))
}

// shellOutcome is the outcome of the first command that did not succeed, or else of the last.
func shellOutcome(commands rawjson.Value) (outcome rawjson.Value) {
	for command := range commands.Elements() {
		outcome = command.Get("outcome")
		if !outcome.Get("exit_code").Is("0") {
			break
		}
	}
	return outcome
}

func writeResponsesResult(e encoder, item rawjson.Value, b outputBlock) rawjson.Value {
	if !b.hashedWhole {
		return item.With("output", e.resultContent(b))
	}
	output := item.Get("output")
	switch kind := item.Get("type").Text(); {
	case kind == "program_output":
		return item.With("result", b.text())
	case kind == "shell_call_output" && output.IsArray():
		outcome := cmp.Or(string(shellOutcome(output)), `{"type":"exit","exit_code":0}`)
		command := rawjson.Value(`{"stdout":"","stderr":"","outcome":`+outcome+`}`).With("stdout", b.text())
		return item.With("output", rawjson.Array([]rawjson.Value{command}))
	}
	return item.With("output", b.text())
}
