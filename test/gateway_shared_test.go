//go:build unix

package test

import (
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// user starts runs that have one home.
type user struct {
	*testing.T
	home     string
	upstream *mirror
}

func newUser(t *testing.T) user {
	t.Helper()
	t.Parallel()
	return user{t, t.TempDir(), newMirror(t)}
}

func (u user) run(settings ...string) *exec.Cmd {
	return runScript(u.T, u.upstream.url, waitingScript, append(settings, "HOME="+u.home, "XDG_CACHE_HOME="+u.home)...)
}

func (u user) command(args ...string) rig.Finished { return besides(u.T, u.run(), args...) }

func (u user) gatewayPID() int {
	found := regexp.MustCompile(`process (\d+)`).FindStringSubmatch(u.command("status").Out)
	if found == nil {
		return 0
	}
	pid, _ := strconv.Atoi(found[1])
	return pid
}

// stored returns the size of the message files of streams whose names hold the text.
// They are compressed, so they cannot be searched for text.
func (u user) stored(stream string) (size int) {
	Must(u.T, filepath.WalkDir(u.home, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".blk" && strings.Contains(path, stream) {
			data, _ := os.ReadFile(path)
			size += len(data)
		}
		return nil
	}))
	return size
}

func TestRunsShareOneGatewayThatOutlivesThem(t *testing.T) {
	u := newUser(t)
	Has(t, u.command("status").Exits(t, 1).Err, "no gateway is running")
	first, second := startWaiting(t, u.run()), startWaiting(t, u.run())
	dry := startWaiting(t, u.run("COMPACTD_DRY_RUN=true"))
	Equal(t, "the same settings' base URL", second.url, first.url)
	Equal(t, "that other settings have the same URL", dry.url == first.url, false)
	Equal(t, "their address", strings.Split(dry.url, "/r/")[0], strings.Split(first.url, "/r/")[0])

	before := sendChat(t, first.url, work("first"), "compacted")
	for _, agent := range []waitingAgent{first, second, dry} {
		Equal(t, "the exit code", agent.end(t), 0)
	}
	Equal(t, "a session in the background", sendChat(t, first.url, work("first"), "extended"), before)

	Has(t, u.command("stop").Exits(t, 0).Err, "has stopped")
	resumed := startWaiting(t, u.run())
	Equal(t, "the base URL after a restart", resumed.url, first.url)
	Equal(t, "the resumed session", sendChat(t, resumed.url, work("first"), "extended"), before)
}

func TestARunRevivesAGatewayThatWasKilled(t *testing.T) {
	u := newUser(t)
	agent := startWaiting(t, u.run())
	killed := u.gatewayPID()
	Equal(t, "that it has a process", killed > 0, true)
	Must(t, syscall.Kill(killed, syscall.SIGKILL))
	rig.Eventually(t, "another process serves", func() bool { pid := u.gatewayPID(); return pid != 0 && pid != killed })
	sendChat(t, agent.url, work("w"), "compacted")
}

func TestANewerProgramTakesOverTheAddress(t *testing.T) {
	u := newUser(t)
	old := startWaiting(t, u.run())
	before := sendChat(t, old.url, work("w"), "compacted")
	replaced := u.gatewayPID()
	rest := holdStream(t, old.url)

	newer := u.run()
	program, err := os.ReadFile(newer.Path)
	Must(t, err)
	newer.Path = filepath.Join(t.TempDir(), "gateway")
	syscall.ForkLock.Lock() // a child of another test must not inherit the open file, or it could not be run
	err = os.WriteFile(newer.Path, program, 0o700)
	syscall.ForkLock.Unlock()
	Must(t, err)
	Must(t, os.Chtimes(newer.Path, time.Now(), time.Now().Add(time.Minute)))

	Equal(t, "the base URL", startWaiting(t, newer).url, old.url)
	Equal(t, "that the process is the old one", u.gatewayPID() == replaced, false)
	Equal(t, "the old run's session", sendChat(t, old.url, work("w"), "extended"), before)

	close(u.upstream.finish)
	end, err := rest()
	Must(t, err)
	Equal(t, "the end of the stream that was open", end, lastEvent)
}

func TestPurgeRemovesStoredText(t *testing.T) {
	u := newUser(t)
	agent := startWaiting(t, u.run())
	sendChat(t, agent.url, work("w"), "compacted")
	rig.Eventually(t, "the prefix is on the disk", func() bool { return u.stored("") > 200 })

	Has(t, u.command("purge").Exits(t, 2).Err, "nothing was deleted")
	sendChat(t, agent.url, work("w"), "extended")
	u.command("purge", "--yes").Exits(t, 0)
	Equal(t, "the bytes left", u.stored(""), 0)
	Must(t, filepath.WalkDir(u.home, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		Lacks(t, string(data), u.upstream.url) // as among a run's settings
		return nil
	}))
	sendChat(t, startWaiting(t, u.run()).url, work("w"), "compacted")
}

func TestTheClosingLineSaysWhenItCountsOtherRuns(t *testing.T) {
	u := newUser(t)
	const note = "includes other runs"
	idle, busy := startWaiting(t, u.run()), startWaiting(t, u.run())
	sendChat(t, busy.url, work("w"), "compacted")
	busy.end(t)
	idle.end(t)
	Has(t, idle.Log(), "requests: 1,", note)

	alone := startWaiting(t, u.run())
	sendChat(t, alone.url, work("w"), "extended")
	alone.end(t)
	Has(t, alone.Log(), "requests: 1,")
	Lacks(t, alone.Log(), note)
}

func TestTheGatewayTrustsTheAuthoritiesThatItsRunDoes(t *testing.T) {
	u := newUser(t)
	company := httptest.NewTLSServer(u.upstream)
	defer company.Close()
	u.upstream.url = company.URL
	authority := rig.TempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: company.Certificate().Raw}))
	_, err := tryPrompt(rig.Context(t), startWaiting(t, u.run()).url, "chat", work("w"))
	Has(t, fmt.Sprint(err), "502")
	sendChat(t, startWaiting(t, u.run("NODE_EXTRA_CA_CERTS="+authority)).url, work("other"), "compacted")
}

func TestAnIdleGatewayExits(t *testing.T) {
	u := newUser(t)
	Has(t, u.command("shared", "--idle=1s").Exits(t, 0).Err, "gateway stopping")
}
