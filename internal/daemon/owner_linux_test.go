package daemon

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestOnlyTheOwnersConnectionsAreAdmitted(t *testing.T) {
	for owner, want := range map[int]bool{os.Getuid(): true, os.Getuid() + 1: false} {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.Listener = userListener{server.Listener, owner}
		server.Start()
		response, err := server.Client().Get(server.URL)
		if err == nil {
			Must(t, response.Body.Close())
		}
		Equal(t, "that it was answered", err == nil, want)
		server.Close()
	}
}
