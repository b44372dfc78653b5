package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/compactd/compactd/internal/batch"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/notes"
)

// progress names the files that fail, and draws a bar if a person is watching.
type progress struct {
	streams  cli.Streams
	terminal bool
	drawn    time.Time
}

func newProgress(streams cli.Streams) *progress {
	file, ok := streams.Err.(*os.File)
	return &progress{streams: streams, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (p *progress) report(path string, t batch.Tally, err error) {
	if err != nil {
		p.clear()
		p.streams.Say("%s: %v", printable(path), err)
	}
	if !p.terminal || time.Since(p.drawn) < 100*time.Millisecond {
		return
	}
	const width = 30
	filled := min(width, width*t.Ended/t.Total)
	bar := strings.Repeat("#", filled)
	p.draw(fmt.Sprintf("[%-*s] %s of %s files", width, bar, notes.Count(t.Ended), notes.Count(t.Total)))
	p.drawn = time.Now()
}

func (p *progress) clear() {
	if p.terminal {
		p.draw("")
	}
}

func (p *progress) draw(line string) { _, _ = fmt.Fprint(p.streams.Err, "\r\x1b[K"+line) }
