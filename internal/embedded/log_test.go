package embedded

import (
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/compactd/compactd/internal/testkit"
)

func TestErrorsAreLoggedAndAFullDiskIsFinal(t *testing.T) {
	var text strings.Builder
	s, err := Start(t.Context(), Config{Log: slog.New(slog.NewTextHandler(&text, nil))})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, s.Close()) }()

	s.server.Errorf("a client misbehaved")
	testkit.Equal(t, "failures", len(s.Failed()), 0)
	s.server.Errorf("Critical write error: %v", syscall.ENOSPC)
	testkit.Has(t, (<-s.Failed()).Error(), syscall.ENOSPC.Error())
	testkit.Has(t, text.String(), "a client misbehaved")
}
