// Package cli holds what the commands share: flags, parsing and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

// Exit codes.
const (
	ExitOK            = 0
	ExitFailure       = 1
	ExitUsage         = 2
	ExitOverThreshold = 3
)

// Streams are a command's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Say writes a line for people.
func (s Streams) Say(format string, args ...any) { _, _ = fmt.Fprintf(s.Err, format+"\n", args...) }

// Main runs a command until it ends or is signalled, and exits with its code. A second signal kills it.
func Main(run func(ctx context.Context, args []string, streams Streams) int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}

// exitError is an error that asks for a particular exit code.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// WithCode makes an error, unless it is nil, end the command with the code.
func WithCode(code int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, code}
}

// ChildExit is the exit code of a program that a command ran. The command ends with it, and adds no message.
type ChildExit int

func (c ChildExit) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Usagef returns an error about usage or input.
func Usagef(format string, args ...any) error {
	return WithCode(ExitUsage, fmt.Errorf(format, args...))
}

// exit unwinds the parser once --help or --version has printed.
type exit int

// Parser returns the parser of a command's grammar.
func Parser(name, description string, grammar any, streams Streams, vars kong.Vars) *kong.Kong {
	return kong.Must(
		grammar,
		kong.Name(name),
		kong.Description(description),
		kong.DefaultEnvars("COMPACTD"),
		kong.Writers(streams.Out, streams.Err),
		kong.Exit(func(code int) { panic(exit(code)) }),
		kong.Vars{"version": name + " " + Version()},
		vars,
		kong.ConfigureHelp(kong.HelpOptions{NoExpandSubcommands: true, WrapUpperBound: 110}),
	)
}

// Run parses the arguments, runs the chosen command's Run method, and returns the exit code.
func Run(ctx context.Context, parser *kong.Kong, args []string, streams Streams) (code int) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case exit:
			code = int(cause)
		default:
			panic(cause)
		}
	}()
	name := parser.Model.Name
	command, err := parser.Parse(args)
	if err != nil {
		streams.Say("%s: %v (see %s --help)", name, err, name)
		return ExitUsage
	}
	command.BindTo(ctx, (*context.Context)(nil))
	err = command.Run(streams)
	if err == nil {
		return ExitOK
	}
	if child, ok := errors.AsType[ChildExit](err); ok {
		return int(child)
	}
	streams.Say("%s: %v", name, err)
	if asked, ok := errors.AsType[exitError](err); ok {
		return asked.code
	}
	return ExitFailure
}

// version is set by the release script.
var version string

// Version is the release, or the module's version when installed with go install.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}
