package main

import (
	"encoding/json"

	"github.com/compactd/compactd/internal/atomicfile"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/saved"
)

// readFile reads a file, or standard input for "-".
func readFile(path string, streams cli.Streams) ([]byte, error) {
	if path == standard {
		return saved.ReadAll(streams.In)
	}
	return saved.ReadFile(path)
}

// readSaved reads a transcript or a saved session, and tells the user what there is to know about it.
func readSaved(path string, streams cli.Streams) (*saved.File, error) {
	data, err := readFile(path, streams)
	if err != nil {
		return nil, cli.Usagef("%s: %w", path, err)
	}
	file, err := saved.Parse(data)
	if err != nil {
		return nil, cli.Usagef("%s: %w", path, err)
	}
	for _, note := range file.Notes {
		streams.Say("%s", note)
	}
	return file, nil
}

// writeFile writes a file, or standard output for "" and "-".
func writeFile(path string, data []byte, streams cli.Streams) error {
	if path == "" || path == standard {
		_, err := streams.Out.Write(data)
		return err
	}
	return atomicfile.Write(path, data)
}

func writeJSON(path string, value any, streams cli.Streams) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(path, append(data, '\n'), streams)
}
