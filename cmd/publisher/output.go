package main

import (
	"errors"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
)

// outputFlags say where results go.
type outputFlags struct {
	Out      string `short:"o" placeholder:"FILE" help:"Where the transcript goes. The default is standard output."`
	TraceURL string `placeholder:"PREFIX" help:"Print the trace as a link, such as http://127.0.0.1:16686/trace/ and then its id."`
	Report   string `placeholder:"FILE" help:"Write the result, less the transcript, as JSON; an array for an export of several sessions."`
}

// write writes the results of one file's transcripts, which join puts together.
func (f *outputFlags) write(results []*client.Result, join func([][]byte) []byte, streams cli.Streams) error {
	var outputs [][]byte
	for _, result := range results {
		outputs = append(outputs, result.Transcript)
	}
	return f.finish(results, writeFile(f.Out, join(outputs), streams), streams)
}

// finish writes the report, and returns the error that sets the exit code. It is given the error of the output.
func (f *outputFlags) finish(results []*client.Result, unwritten error, streams cli.Streams) error {
	var over error
	for _, result := range results {
		if !result.Fits() {
			over = cli.WithCode(cli.ExitOverThreshold, errors.New(result.Reason))
		}
	}
	if err := errors.Join(unwritten, f.report(results, streams)); err != nil {
		return err
	}
	return over
}

func (f *outputFlags) report(results []*client.Result, streams cli.Streams) error {
	if f.Report == "" || len(results) == 0 {
		return nil
	}
	return writeJSON(f.Report, oneOrAll(results), streams)
}

// oneOrAll keeps the usual case, a file of one session, from being a list.
func oneOrAll[T any](values []T) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}
