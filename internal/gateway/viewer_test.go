package gateway

import (
	"html"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/viewer"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

const markup = `"></pre></title><script>document.title="ran"</script><img src=x>`

// viewed is a gateway that keeps text, and has no tokens.
func viewed(t *testing.T, format string) (*scene, *replica) {
	t.Helper()
	s, g := start(t, Config{Summarizer: SummarizerAuto, Viewer: viewer.New()})
	s.agentsModel(format, nil)
	return s, g
}

func (r *replica) servePage(w http.ResponseWriter, request *http.Request) {
	r.config.Viewer.Serve(w, request, "", r.Sessions)
}

// linkToNewest is the query that shows the most recently active session.
func (r *replica) linkToNewest() string {
	id := r.Sessions.Recent(1)[0].ID
	return "?" + url.Values{"session": {id.Conversation}, "model": {id.Model}}.Encode()
}

// page shows the most recently active session, with further parameters.
func (r *replica) page(more string) string {
	r.t.Helper()
	w := httptest.NewRecorder()
	r.servePage(w, httptest.NewRequest(http.MethodGet, "/"+r.linkToNewest()+more, nil))
	Equal(r.t, "the page's status", w.Code, http.StatusOK)
	return w.Body.String()
}

func TestThePageShowsWhatEachCutSent(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format string) {
		_, g := viewed(t, format)
		a := forgetful(format, lostLine).add(Skill("deploy", 300), Todos("Fix the lag", "pending"))
		a.send(g)
		a.add(searching("replica lagged")).send(g)
		a.talkUntilCut(g)
		a.talkUntilCut(g)
		a.add(Skill("later", 50)).send(g)

		first := html.UnescapeString(g.page("&cut=1"))
		_, stubs, _ := strings.Cut(first, "Stubs, beside")
		stubs, searches, _ := strings.Cut(stubs, "The agent's searches")
		Has(t, first, "Skill deploy: available", "Todo: Fix the lag (pending)", "no summary")
		Lacks(t, first, byAgent, "Skill later")
		Has(t, stubs, lostLine, "[pruned: #1 read_file db.log")
		Has(t, searches, `"replica lagged"`, "> "+lostLine)

		Has(t, g.page(""), byAgent, "Skill deploy", "Todo: Fix the lag", "5,000 input tokens, 4,000 of them")
		Has(t, g.page("&cut=1&q=4120"), "answers: &#34;4120&#34;", `name="cut" value="1"`)
	})
}

func TestAnOldCutIsShownAsItWasAfterTheAgentHasRewound(t *testing.T) {
	_, g := viewed(t, "chat")
	a := newAgent("chat", "key").add(Work("start", 2, 50))
	rewound := a.with("key")
	a.add(Tool("read_file", lostLine+Prose("log", 600), "path", "db.log"), Work("a", 18, 400)).send(g)
	rewound.add(Tool("read_file", "ANOTHER BRANCH "+Prose("other", 600), "path", "other.log")).send(g)

	Has(t, g.page(""), lostLine)
	Lacks(t, g.page(""), "ANOTHER BRANCH")
}

func TestThePageDoesNotDenyACutThatAnEarlierProcessMade(t *testing.T) {
	s, g := viewed(t, "chat")
	a := forgetful("chat", lostLine)
	a.send(g)
	restarted := s.gateway(Config{Summarizer: SummarizerAuto, Viewer: viewer.New()})
	Equal(t, "the status", a.send(restarted).status(), "extended")
	Has(t, restarted.page(""), "was cut earlier")
}

func TestThePageSaysThatADryRunChangedNothing(t *testing.T) {
	_, g := start(t, Config{DryRun: true, Viewer: viewer.New()})
	g.ask("chat", long("chat"))
	Has(t, g.page(""), "A dry run")
}

func TestAForgottenSessionLeavesNoTextUnderItsOpening(t *testing.T) {
	_, g := viewed(t, "chat")
	a := newAgent("chat", "key")
	a.send(g)
	opening := g.Sessions.Recent(1)[0].ID
	a.add(Work("a", 3, 50)).send(g)
	g.Forget(g.Sessions.Recent(1)[0].Conversation)
	Equal(t, "the sessions left", len(g.Sessions.Recent(math.MaxInt)), 0)

	g.Sessions.Add(opening, sessions.Request{})
	Has(t, g.page(""), "no longer in memory")
}

// sendMarkup puts markup in the session's name, a stub and its original, a todo, a search and its answer.
func sendMarkup(g *replica) {
	a := forgetful("chat", lostLine+markup)
	a.headers = append(a.headers, sessionHeaders[0], markup)
	a.add(Tool("read_file", Prose("x", 600), "path", markup), Todos(markup, "pending"), Work("b", 18, 400)).send(g)
	a.add(searching("replica lagged")).send(g)
}

func TestTranscriptTextStaysText(t *testing.T) {
	_, g := viewed(t, "chat")
	sendMarkup(g)
	page := g.page("&q=" + url.QueryEscape(markup))
	Has(t, page, lostLine+html.EscapeString(markup), "Todo: "+html.EscapeString(markup))
	Lacks(t, page, "<script", "<img")
}

func TestChromiumShowsTranscriptTextAsText(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	_, g := viewed(t, "chat")
	sendMarkup(g)
	server := httptest.NewServer(http.HandlerFunc(g.servePage))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server", "--user-data-dir=" + t.TempDir(),
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--dump-dom", server.URL + "/" + g.linkToNewest() + "&q=4120",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	document, err := exec.CommandContext(rig.Context(t), chromium, args...).Output()
	Must(t, err)
	Has(t, string(document), `answers: "4120"`, lostLine+`"&gt;&lt;/pre&gt;&lt;/title&gt;&lt;script&gt;`)
	Lacks(t, string(document), "<script", "<img")
}
