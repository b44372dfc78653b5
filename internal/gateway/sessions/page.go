package sessions

import (
	_ "embed" // for the template
	"fmt"
	"html/template"
	"net/http"

	"github.com/compactd/compactd/internal/notes"
)

//go:embed page.html
var pageSource string

var page = WithParts(template.New("")).Lookup("sessions")

// WithParts adds the templates "sessionsStyle" and "session", for another page that shows a [Session].
func WithParts(t *template.Template) *template.Template {
	template.Must(t.New("sessions").Funcs(template.FuncMap{"count": notes.Count, "chart": chartOf}).Parse(pageSource))
	return t
}

// mostShown bounds the sessions on a page.
const mostShown = 50

type pageData struct {
	DryRun, IsLinked bool
	Totals           Totals
	Sessions         []Session
}

// Page shows the most recently active sessions.
func (t *Tracker) Page(dryRun bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		WritePage(w, page, pageData{DryRun: dryRun, Totals: t.Totals(), Sessions: t.Recent(mostShown)})
	})
}

// WriteLinkedPage shows the given sessions, each with a link to its text.
func WriteLinkedPage(w http.ResponseWriter, sessions []Session) {
	data := pageData{IsLinked: true, Sessions: sessions[:min(len(sessions), mostShown)]}
	for _, s := range sessions {
		data.Totals = data.Totals.Plus(s.Totals, 1)
	}
	WritePage(w, page, data)
}

// WritePage keeps a page from running scripts, being framed or cached, and giving away its address.
func WritePage(w http.ResponseWriter, page *template.Template, data any) {
	const policy = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	_ = page.Execute(w, data) // it fails only if the reader has left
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
	for i, r := range s.Recent {
		x := margin + i*width/max(1, len(s.Recent)-1)
		c.Original += fmt.Sprintf("%d,%d ", x, heightOf(r.Original))
		c.Forwarded += fmt.Sprintf("%d,%d ", x, heightOf(r.Forwarded))
		if r.Compacted {
			c.Compactions = append(c.Compactions, point{x, heightOf(r.Forwarded)})
		}
	}
	c.Threshold = heightOf(s.Last().Threshold)
	return c
}
