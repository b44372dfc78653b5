package sessions

import (
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway/provider"
	. "github.com/compactd/compactd/internal/testkit"
)

func pageOf(t *testing.T, tracker *Tracker, dryRun bool) string {
	t.Helper()
	w := httptest.NewRecorder()
	tracker.Page(dryRun).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	Has(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
	return w.Body.String()
}

func TestWhatAUserNamedStaysText(t *testing.T) {
	const markup = `</h2><script>alert("x")</script>`
	for name, c := range map[string]struct {
		id    ID
		label string
	}{
		"label":  {label: markup},
		"model":  {id: ID{Model: markup}},
		"tenant": {id: ID{Tenant: markup}},
	} {
		t.Run(name, func(t *testing.T) {
			var tracker Tracker
			tracker.Add(c.id, Request{Label: c.label})
			page := pageOf(t, &tracker, false)
			Has(t, page, html.EscapeString(markup))
			Lacks(t, page, "<script")
		})
	}
}

func TestThePageSaysWhatIsMissingAndWhetherItIsADryRun(t *testing.T) {
	Has(t, pageOf(t, &Tracker{}, true), "Dry run", "No session yet", "reported no usage")
	Lacks(t, pageOf(t, &Tracker{}, false), "Dry run")
}

func TestThePageChartsPromptSizesAndShowsTheProvidersFiguresApart(t *testing.T) {
	var tracker Tracker
	for _, r := range []Request{
		{Original: 300, Forwarded: 300}, {Original: 600, Forwarded: 600},
		{Original: 900, Forwarded: 200, Threshold: 700, Compacted: true},
	} {
		tracker.Add(named("abc"), r)
	}
	tracker.AddUsage(named("abc"), provider.Usage{Prompt: 950, CacheRead: 610, CacheWrite: 320}, 0)
	_, session, _ := strings.Cut(pageOf(t, &tracker, false), "<h2>abc</h2>")
	Has(t, session, "200 of 900 tokens", "Compactions<td>1",
		"reported<td>950", "read from its cache<td>610", "written to its cache<td>320")
	// The largest prompt is at the top, y=5, and an empty one would be at y=95.
	Has(t, session, `"original" points="5,65 215,35 425,5 "`, `"forwarded" points="5,65 215,35 425,75 "`,
		`cx="425" cy="75"`, `"threshold" d="M5 25h`)
}

func TestThePageListsTheFiftyLatestSessions(t *testing.T) {
	var tracker Tracker
	for i := range 51 {
		tracker.Add(named(i), at(i))
	}
	page := pageOf(t, &tracker, false)
	Equal(t, "sessions", strings.Count(page, "<h2>"), 50)
	Lacks(t, page, "<h2>0</h2>")
}
