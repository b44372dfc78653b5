package queue

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/archive"
	. "github.com/compactd/compactd/internal/testkit"
)

// archived stores a session with one tool result in acme's archive, and returns the reference to that result.
func (f fixture) archived(result string) string {
	f.t.Helper()
	session := Render("chat", User("Go."), Tool("read_file", result, "path", "a.go"))
	id := archive.ID(session)
	Must(f.t, f.store.Archive("acme").Put(f.t.Context(), id, archive.Piece{Data: session, Format: "chat"}))
	return id + ":3.1"
}

func TestARecallIsAnsweredWithAPageOrAReason(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	ref := f.archived("the port is 8443")
	for name, c := range map[string]struct {
		tenant    string
		arguments any
		text      string
		more      int
		code      string
	}{
		"all of it": {tenant: "acme", arguments: Object("ref", ref), text: "the port is 8443"},
		"a page": {
			tenant: "acme", arguments: Object("ref", ref, "offset", 4, "limit", 4), text: "port", more: 8,
		},
		"another tenant's":   {tenant: "globex", arguments: Object("ref", ref), code: "expired"},
		"a wildcard tenant":  {tenant: "*", arguments: Object("ref", ref), code: "bad_request"},
		"no reference":       {tenant: "acme", arguments: Object("query", "port"), code: "bad_request"},
		"a result it lacks":  {tenant: "acme", arguments: Object("ref", ref+"0"), code: "bad_request"},
		"a negative offset":  {tenant: "acme", arguments: Object("ref", ref, "offset", -1), code: "bad_request"},
		"a list, no members": {tenant: "acme", arguments: []string{ref}, code: "bad_request"},
	} {
		reply := f.conn.recall(t.Context(), c.tenant, []byte(JSON(c.arguments)))
		code, _, _ := strings.Cut(reply.Reason, ":")
		Equal(t, name+": code", code, c.code)
		Equal(t, name+": text", reply.Text, c.text)
		Equal(t, name+": characters that follow", reply.More, c.more)
	}
}

func TestARecalledPageFitsInOneMessage(t *testing.T) {
	t.Parallel()
	const characters = 300_000
	for name, c := range map[string]struct {
		config string
		limit  int
	}{
		"a limit that is too high":          {"max_payload: 1MB", characters},
		"the default limit, small messages": {"max_payload: 64KB", 0},
	} {
		f, _ := setUp(t, configuredServer(t, c.config), Settings{InMemory: true, MaxStorage: 100 * mib})
		ref := f.archived(strings.Repeat("<", characters)) // which JSON writes in six bytes
		arguments := JSON(Object("ref", ref, "limit", c.limit))
		answer := f.conn.answerRecall(t.Context(), strings.Replace(recallSubject, "*", "acme", 1), arguments)
		Equal(t, name+": it has the text", strings.HasPrefix(answer, `{"text":"\u003c`), true)
		Equal(t, name+": it fits", int64(len(answer)) <= f.conn.nc.MaxPayload(), true)
	}
}
