package viewer

import (
	_ "embed"
	"html/template"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/recall"
	"github.com/compactd/compactd/internal/report"
)

//go:embed page.html
var source string

var page = template.Must(sessions.WithParts(report.Parts()).New("viewer").Parse(source))

// view is what the page of one session shows.
type view struct {
	Session sessions.Session
	Cuts    []Cut
	Answers []string
	// Cut is the chosen one.
	Cut  *Cut
	Sent report.Sent
	// Query is what the search box held, and Found its answer.
	Query, Found string
	HasText      bool
}

// Serve shows a tenant's sessions, or those of all if it is "". The caller must have checked who is asking.
func (v *Viewer) Serve(w http.ResponseWriter, r *http.Request, tenant string, trackers ...*sessions.Tracker) {
	var all []sessions.Session
	for _, tracker := range trackers {
		all = append(all, tracker.Recent(math.MaxInt)...)
	}
	all = slices.DeleteFunc(all, func(s sessions.Session) bool { return tenant != "" && s.Tenant != tenant })
	slices.SortFunc(all, func(a, b sessions.Session) int { return b.Last().At.Compare(a.Last().At) })
	asked := r.URL.Query()
	if !asked.Has("session") {
		sessions.WriteLinkedPage(w, all)
		return
	}
	at := slices.IndexFunc(all, func(s sessions.Session) bool {
		return s.Conversation == asked.Get("session") && s.Model == asked.Get("model")
	})
	if at < 0 {
		http.Error(w, "this gateway no longer knows that session", http.StatusNotFound)
		return
	}
	number, _ := strconv.Atoi(asked.Get("cut")) // any other value means the newest
	shown, err := viewOf(all[at], v.textOf(all[at].ID), number, strings.TrimSpace(asked.Get("q")))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	sessions.WritePage(w, page, shown)
}

func viewOf(session sessions.Session, t text, number int, query string) (v view, err error) {
	v = view{Session: session, Cuts: t.cuts, Answers: t.answers, Query: query, HasText: t.history != nil}
	if query != "" && v.HasText {
		if v.Found, err = recall.SearchIn(t.history, t.format, query); err != nil {
			return v, err
		}
	}
	if len(t.cuts) == 0 {
		return v, nil
	}
	at := slices.IndexFunc(t.cuts, func(c Cut) bool { return c.Number == number })
	if at < 0 {
		at = len(t.cuts) - 1
	}
	v.Cut = &t.cuts[at]
	v.Sent, err = report.Compare(v.Cut.history, v.Cut.Prompt, t.format)
	return v, err
}
