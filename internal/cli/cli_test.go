package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	. "github.com/compactd/compactd/internal/testkit"
)

type command struct {
	NATS NATSFlags `embed:""`
	Log  LogFlags  `embed:""`
	err  error
}

func (c *command) Run() error { return c.err }

func (c *command) execute(t *testing.T, args string) (code int, output string) {
	var text strings.Builder
	streams := Streams{Out: &text, Err: &text}
	code = Run(t.Context(), Parser("tool", "", c, streams, nil), strings.Fields(args), streams)
	return code, text.String()
}

func TestTheErrorPicksTheExitCode(t *testing.T) {
	for _, c := range []struct {
		args string
		err  error
		code int
		says string
	}{
		{code: ExitOK},
		{err: WithCode(ExitUsage, nil), code: ExitOK},
		{args: "--help", err: errors.New("not run"), code: ExitOK, says: "Usage: tool"},
		{args: "--nope", code: ExitUsage, says: "(see tool --help)"},
		{args: "--tlscert=c", code: ExitUsage, says: "--tlskey"},
		{err: errors.New("broke"), code: ExitFailure, says: "tool: broke\n"},
		{err: fmt.Errorf("f: %w", Usagef("bad")), code: ExitUsage, says: "tool: f: bad\n"},
		{err: WithCode(ExitOverThreshold, errors.New("large")), code: ExitOverThreshold, says: "tool: large\n"},
	} {
		code, output := (&command{err: c.err}).execute(t, c.args)
		Equal(t, fmt.Sprint("exit code of ", c.args, c.err), code, c.code)
		Has(t, output, c.says)
	}
}

func TestAFlagBeatsOurVariableWhichBeatsThatOfNATS(t *testing.T) {
	t.Setenv("COMPACTD_USER", "ours")
	t.Setenv("NATS_USER", "theirs")
	t.Setenv("NATS_TOKEN", "theirs")
	for args, want := range map[string]string{"": "ours theirs", "--user=flag --token=flag": "flag flag"} {
		var c command
		c.execute(t, args)
		Equal(t, "user and token", c.NATS.User+" "+c.NATS.Token, want)
	}
}

func TestAnAddressShowsNoCredentials(t *testing.T) {
	for url, want := range map[string]string{
		"nats://host:4222":            "nats://host:4222",
		"nats://user:secret@host":     "nats://host",
		"nats://u:12,34@host":         "nats://host",
		"nats://u:a@b,c@host":         "nats://host",
		"nats://u:12/34@host":         "a malformed URL",
		"nats://u:12#34@host":         "a malformed URL",
		"token@host":                  "host",
		"nats://u:p@ss@a,tls://u:p@b": "nats://a,tls://b",
	} {
		Equal(t, url, (&NATSFlags{URL: url}).Address(), want)
	}
}

func TestAUserWithNoPasswordIsAToken(t *testing.T) {
	type login struct{ user, password, token string }
	for flags, want := range map[NATSFlags]login{
		{}:                         {},
		{User: "u", Password: "p"}: {user: "u", password: "p"},
		{User: "u"}:                {token: "u"},
		{User: "u", Token: "t"}:    {token: "t"},
	} {
		options, err := flags.security()
		Must(t, err)
		var got nats.Options
		for _, apply := range options {
			Must(t, apply(&got))
		}
		Equal(t, "login", login{got.User, got.Password, got.Token}, want)
	}
}

func TestTheLogUsesTheCommandsLevelUnlessAFlagNamesOne(t *testing.T) {
	for flags, want := range map[LogFlags]string{
		{}:                               "",
		{Level: "info"}:                  "msg=hello",
		{Level: "debug", Format: "json"}: `"msg":"hello"`,
	} {
		var log strings.Builder
		flags.Logger(&log, slog.LevelWarn).Info("hello")
		Equal(t, "logged", log.Len() > 0, want != "")
		Has(t, log.String(), want)
	}
}

func TestWithNoModelThereIsNoSummarizer(t *testing.T) {
	summarizer, err := (&LLMFlags{Provider: "openai"}).Summarizer(nil, nil)
	Must(t, err)
	Equal(t, "no summarizer", summarizer == nil, true)
}
