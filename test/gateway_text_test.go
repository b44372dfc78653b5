//go:build unix

package test

import (
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func fetchPage(t *testing.T, address string) (status int, page string) {
	t.Helper()
	request, err := http.NewRequestWithContext(rig.Context(t), http.MethodGet, address, nil)
	Must(t, err)
	response, err := http.DefaultClient.Do(request)
	Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Must(t, err)
	return response.StatusCode, html.UnescapeString(string(body))
}

// newestSession returns the first link on a list of sessions, and the id in it.
func newestSession(t *testing.T, address string) (link, id string) {
	t.Helper()
	_, page := fetchPage(t, address)
	found := regexp.MustCompile(`href="(\?session=(\w+)[^"]*)"`).FindStringSubmatch(page)
	if found == nil {
		t.Fatalf("the page has no session:\n%s", page)
	}
	return found[1], found[2]
}

// confiding is a session that is cut, and whose first call returned the text.
func confiding(text string) []byte {
	return Render(
		"chat",
		User("Read "+text),
		Tool("read_file", text+"\n"+Prose("log", 500), "path", "a"),
		Work("w", 9, 500),
	)
}

func TestAServedGatewayShowsTextOnlyIfAskedAndOnlyToItsTenant(t *testing.T) {
	t.Parallel()
	const acme, globex = "/_token/acme-0123456789abcdef", "/_token/globex-0123456789abcdef"
	const secret = "ACME-PLANS"
	tokens := "--tokens=" + rig.TempFile(t, []byte("acme acme-0123456789abcdef\nglobex globex-0123456789abcdef\n"))
	upstream := newMirror(t).url
	shown := rig.StartGateway(t, upstream, "--threshold=3000", "--wait=1m", tokens, "--show-text")
	sendChat(t, shown.URL+acme, confiding(secret), "compacted")
	link, id := newestSession(t, shown.URL+acme+"/_page/")
	_, page := fetchPage(t, shown.URL+acme+"/_page/"+link)
	Has(t, page, secret)

	for address, want := range map[string]int{
		shown.URL + "/_page/" + link:              http.StatusUnauthorized,
		shown.URL + "/_token/wrong/_page/" + link: http.StatusUnauthorized,
		shown.URL + globex + "/_page/" + link:     http.StatusNotFound,
		shown.Page + link:                         http.StatusOK,
	} {
		status, page := fetchPage(t, address)
		Equal(t, "the status of "+address, status, want)
		Lacks(t, page, secret)
	}
	_, page = fetchPage(t, shown.URL+globex+"/_page/")
	Lacks(t, page, id)

	byDefault := rig.StartGateway(t, upstream, "--threshold=3000", "--wait=1m", tokens)
	sendChat(t, byDefault.URL+acme, confiding(secret), "compacted")
	_, page = fetchPage(t, byDefault.URL+acme+"/_page/"+link)
	Lacks(t, page, secret, id)

	noTokens := rig.Command(
		t,
		"gateway",
		"--listen=127.0.0.1:0",
		"--upstream",
		upstream,
		"--threshold=3000",
		"--show-text",
	)
	Has(t, rig.Finish(t, noTokens).Exits(t, 2).Err, "--show-text needs --tokens")
}

func TestPurgeRemovesOneSessionAndLeavesAnother(t *testing.T) {
	u := newUser(t)
	agent := startWaiting(t, u.run())
	kept := sendChat(t, agent.url, confiding("KEPT"), "compacted")
	sendChat(t, agent.url, confiding("PURGED"), "compacted")
	address := strings.TrimSpace(u.command("open", "--print").Exits(t, 0).Out)
	link, id := newestSession(t, address)
	_, page := fetchPage(t, address+link)
	Has(t, page, "PURGED")

	Has(t, u.command("purge", "--yes", "--session", "").Exits(t, 2).Err, "--session is empty")
	Has(t, u.command("purge", "--yes", "--session", id[:8]).Exits(t, 1).Err, "nothing is stored under that name")
	Has(t, u.command("purge", "--yes", "--session", id).Exits(t, 0).Err, "Deleted")
	status, _ := fetchPage(t, address+link)
	Equal(t, "the status of its page", status, http.StatusNotFound)

	// A new process knows only what is on the disk.
	u.command("stop").Exits(t, 0)
	resumed := startWaiting(t, u.run())
	Equal(t, "the other session", sendChat(t, resumed.url, confiding("KEPT"), "extended"), kept)
	sendChat(t, resumed.url, confiding("PURGED"), "compacted")
}

func TestExpiredTextIsRemovedAtTheNextStart(t *testing.T) {
	const ttl = 6 * time.Second
	u := newUser(t)
	agent := startWaiting(t, u.run("COMPACTD_PREFIX_TTL="+ttl.String()))
	sendChat(t, agent.url, work("w"), "compacted")
	rig.Eventually(t, "the prefix is on the disk", func() bool { return u.stored("COMPACT_PREFIX") > 200 })
	agent.end(t)
	time.Sleep(ttl)
	Equal(t, "that it stays while no gateway runs", u.stored("COMPACT_PREFIX") > 200, true)

	startWaiting(t, u.run("COMPACTD_PREFIX_TTL="+ttl.String()))
	// The server keeps a marker of its last sequence number.
	rig.Eventually(t, "the prefix has left the disk", func() bool { return u.stored("COMPACT_PREFIX") < 100 })
}

func TestPurgeRemovesATenantFromASharedServer(t *testing.T) {
	t.Parallel()
	server := rig.Server(t)
	rig.Worker(t, server, worker.Config{})
	upstream := newMirror(t).url
	start := func() string {
		return rig.StartGateway(t, upstream, "--threshold=3000", "--wait=1m", "--nats", server).URL
	}
	purge := func(code int, flags ...string) string {
		command := rig.Command(t, "gateway", append([]string{"purge", "--yes", "--nats", server}, flags...)...)
		return rig.Finish(t, command).Exits(t, code).Err
	}
	sendChat(t, start(), work("w"), "compacted")
	Has(t, purge(2), "name a --tenant")
	Has(t, purge(1, "--tenant=another"), "nothing is stored")
	sendChat(t, start(), work("w"), "extended")
	Has(t, purge(0, "--tenant=default"), "Deleted")
	sendChat(t, start(), work("w"), "compacted")
}

func TestPurgeFindsASessionsResultsAndArchiveByItsID(t *testing.T) {
	t.Parallel()
	server := rig.Server(t)
	rig.Worker(t, server, worker.Config{})
	c, err := client.New(rig.Connect(t, server))
	Must(t, err)
	results := map[string]*client.Result{}
	inputs := map[string]string{"kept": "kept", "purged": "purged", "twin": "the same", "purged twin": "the same"}
	for session, input := range inputs {
		results[session], err = c.Compact(rig.Context(t), client.Request{
			Transcript: confiding(input), Threshold: 3000, SessionID: session, Options: client.Options{Archive: true},
		})
		Must(t, err)
	}
	for _, session := range []string{"purged", "purged twin"} {
		purge := rig.Command(t, "gateway", "purge", "--yes", "--nats", server, "--tenant=default", "--session", session)
		rig.Finish(t, purge).Exits(t, 0)
	}
	for session, result := range results {
		_, err := c.Result(rig.Context(t), client.Job{ID: result.JobID})
		Equal(t, "that the result stays of "+session, err == nil, !strings.HasPrefix(session, "purged"))
		_, err = c.Restore(rig.Context(t), result.Transcript)
		Equal(t, "that the archive stays of "+session, err == nil, session != "purged")
	}
}
