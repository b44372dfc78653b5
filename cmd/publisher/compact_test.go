package main

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestCompactKeepsAMessageAsItWasTypedOrNamesItsFault(t *testing.T) {
	const call = `{"role":"assistant","tool_calls":[{"id":"1","type":"function",` +
		`"function":{"name":"read_file","arguments":"{\"path\":\"menu.txt\"}"}}]}` + "\n"
	rest := call + `{"role":"tool","tool_call_id":"1","content":"` + strings.Repeat(`soup 3.50\n`, 2000) + `"}` + "\n" +
		`{"role":"assistant","content":"Done."}` + "\n" + `{"role":"user","content":"Thanks."}` + "\n"
	for first, fault := range map[string]string{
		`{"content": "Fix the menu.", "role": "user"}`:         "",
		`{"role":"User","content":"Fix the menu."}`:            "",
		`{"role":"user","content":"Fix the caf\u00e9."}`:       "",
		"{\"role\":\"user\",\"content\":\"Fix cafe\u0301.\"}":  "",
		`{"role":"user","content":"Fix it.","remarks":"seen"}`: "",
		`{"role":" user ","content":"Fix the menu."}`:          `its role is " user "`,
		`{"role":"user.","content":"Fix the menu."}`:           `its role is "user."`,
	} {
		t.Run(first, func(t *testing.T) {
			var out, said strings.Builder
			streams := cli.Streams{In: strings.NewReader(first + "\n" + rest), Out: &out, Err: &said}
			code := run(t.Context(), []string{"compact", "-", "--threshold=2000", "--nats="}, streams)
			if fault != "" {
				Equal(t, "exit code", code, cli.ExitUsage)
				Has(t, said.String(), "message 1", fault)
				return
			}
			Equal(t, "exit code", code, cli.ExitOK)
			Has(t, out.String(), first+"\n"+call, "[pruned: ")
		})
	}
}
