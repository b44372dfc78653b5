package daemon

import (
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheDaemonInheritsNoKeyAndNoProxy(t *testing.T) {
	for variable, want := range map[string]bool{
		"HOME=/home/u":                     true,
		"XDG_CACHE_HOME=/cache":            true,
		"SystemRoot=C:":                    true,
		"GOMAXPROCS=2":                     true,
		"ANTHROPIC_API_KEY=k":              false,
		"GOOGLE_API_KEY=k":                 false,
		"GOOGLE_APPLICATION_CREDENTIALS=f": false,
		"HOMEBREW_GITHUB_API_TOKEN=k":      false,
		"HTTPS_PROXY=http://u:p@proxy":     false,
		"SECRET=PATH=k":                    false,
	} {
		Equal(t, variable, inherited.MatchString(variable), want)
	}
}

func TestADaemonHasDiedOnlyIfNobodyStoppedIt(t *testing.T) {
	folder := Folder(t.TempDir())
	listener, _, err := folder.Claim(t.Context())
	Must(t, err)
	Equal(t, "while it runs", folder.HasDied(), false)

	Must(t, listener.Close())
	Equal(t, "once it is gone", folder.HasDied(), true)

	wasRunning, err := folder.Stop(t.Context())
	Must(t, err)
	Equal(t, "that it was running", wasRunning, false)
	Equal(t, "after a stop", folder.HasDied(), false)
}

func TestSignedNamesOutlastTheProcessAndAreOneUsers(t *testing.T) {
	pageOf := func(folder Folder) string {
		listener, state, err := folder.Claim(t.Context())
		Must(t, err)
		Must(t, listener.Close())
		Lacks(t, state.ControlPath(), state.Sign("page"), state.Secret)
		return state.Sign("page")
	}
	folder := Folder(t.TempDir())
	first := pageOf(folder)
	Equal(t, "the next process's", pageOf(folder), first)
	Equal(t, "that another folder has the same", pageOf(Folder(t.TempDir())) == first, false)
}
