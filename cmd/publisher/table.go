package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
)

// table aligns tab-separated cells in columns. An empty line starts a new set of columns.
type table struct {
	cells *tabwriter.Writer
	// out remembers a failed write, and flush returns it.
	out *bufio.Writer
}

func newTable(to io.Writer, minWidth int) *table {
	out := bufio.NewWriter(to)
	return &table{cells: tabwriter.NewWriter(out, minWidth, 0, 2, ' ', 0), out: out}
}

func (t *table) line(format string, args ...any) { _, _ = fmt.Fprintf(t.cells, format+"\n", args...) }

func (t *table) flush() error { return cmp.Or(t.cells.Flush(), t.out.Flush()) }
