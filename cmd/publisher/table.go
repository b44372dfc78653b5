package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// table aligns tab-separated cells in columns. An empty line starts a new set of columns.
type table struct {
	cells *tabwriter.Writer
	err   error
}

func newTable(to io.Writer, minWidth int) *table {
	return &table{cells: tabwriter.NewWriter(to, minWidth, 0, 2, ' ', 0)}
}

// line adds a line. After an error it does nothing, and flush returns that error.
func (t *table) line(format string, args ...any) {
	if t.err == nil {
		_, t.err = fmt.Fprintf(t.cells, format+"\n", args...)
	}
}

func (t *table) flush() error {
	if t.err != nil {
		return t.err
	}
	return t.cells.Flush()
}
