package sessions

import (
	_ "embed" // for the template
	"fmt"
	"html/template"
	"net/http"
	"strings"

	"github.com/compactd/compactd/internal/notes"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("").Funcs(template.FuncMap{"count": notes.Count, "chart": chartOf}).
	Parse(pageSource))

// Page shows the most recently active sessions.
func (t *Tracker) Page(dryRun bool) http.Handler {
	const shown = 50
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set(
			"Content-Security-Policy",
			"default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
		)
		w.Header().Set("Cache-Control", "no-store")
		data := struct {
			DryRun   bool
			Totals   Totals
			Sessions []Session
		}{dryRun, t.Totals(), t.Recent(shown)}
		_ = page.Execute(w, data) // it fails only if the reader has left
	})
}

// chart is a session's prompt sizes, request by request, in the template's coordinates.
type chart struct {
	// Original and Forwarded are the points of a line.
	Original, Forwarded string
	Threshold           int
	Compactions         []point
}

type point struct{ X, Y int }

func chartOf(s Session) chart {
	const width, height, margin = 420, 90, 5
	var c chart
	top := s.Last().Threshold
	for _, r := range s.Recent {
		top = max(top, r.Original, r.Forwarded)
	}
	heightOf := func(tokens int) int { return margin + height - tokens*height/max(1, top) }
	var original, forwarded strings.Builder
	for i, r := range s.Recent {
		x := margin + i*width/max(1, len(s.Recent)-1)
		fmt.Fprintf(&original, "%d,%d ", x, heightOf(r.Original))
		fmt.Fprintf(&forwarded, "%d,%d ", x, heightOf(r.Forwarded))
		if r.Compacted {
			c.Compactions = append(c.Compactions, point{x, heightOf(r.Forwarded)})
		}
	}
	c.Original = original.String()
	c.Forwarded = forwarded.String()
	c.Threshold = heightOf(s.Last().Threshold)
	return c
}
