package saved_test

import "testing"

const geminiStart = `{"sessionId":"s","projectHash":"p"}
{"id":"1","type":"user","content":[{"text":"go"}]}
{"id":"2","type":"gemini","content":"ok"}
`

func TestWhichGeminiCLIRecordsAreRead(t *testing.T) {
	t.Parallel()
	const before = "user[go] model[ok]"
	const message = `{"id":"3","type":"user","content":"x"}`
	checkRules(t, []rule{
		{"one object", `{"sessionId":"s","projectHash":"p","messages":[` + message + `]}`, "user[x]", ""},
		{"a saved chat", `{"history":[{"role":"user","parts":[{"text":"x"}]}]}`, "user[x]", ""},
		{"an update", geminiStart + `{"id":"1","type":"user","content":"x"}`, "user[x] model[ok]", ""},
		{"a rewind", geminiStart + `{"$rewindTo":"2"}` + message, "user[go] user[x]", ""},
		{"a lost rewind", geminiStart + `{"$rewindTo":"9"}` + message, "user[x]", "line 4 rewinds"},
		{"a new history", geminiStart + `{"$set":{"messages":[` + message + `]}}`, "user[x]", ""},
		{"a new title", geminiStart + `{"$set":{"summary":"x"}}`, before, ""},
		{"a notice", geminiStart + `{"id":"3","type":"info","content":"x"}`, before, ""},
		{"a command", geminiStart + `{"id":"3","type":"user","content":"/stats model"}`, before, ""},
		{"a path", geminiStart + `{"id":"3","type":"user","content":"/a/b fails"}`, before + " user[/a/b fails]", ""},
		{"a new message", geminiStart + `{"id":"3","type":"memo"}`, before, `"memo"`},
		{"a new record", geminiStart + `{"$splice":1}`, before, `"$splice"`},
	})
}

func TestAGeminiCallAndItsResultAreSentOnce(t *testing.T) {
	t.Parallel()
	const results = `[{"functionResponse":{"id":"a","response":{"output":"A"}}},` +
		`{"functionResponse":{"id":"b","response":{"output":"B"}}}]`
	const calls = `"toolCalls":[{"id":"a","result":"A"},{"id":"b","result":"B"}]`
	const want = "user[go] model[call a, call b] user[a=A, b=B]"
	reply := func(fields string) string { return geminiStart + `{"id":"2","type":"gemini",` + fields + "}\n" }
	checkRules(t, []rule{
		{"results as text", reply(calls), want, ""},
		{"calls in the content too",
			reply(`"content":[{"functionCall":{"id":"a"}},{"functionCall":{"id":"b"}}],` + calls), want, ""},
		{"all results under each call",
			reply(`"toolCalls":[{"id":"a","result":` + results + `},{"id":"b","result":` + results + `}]`), want, ""},
		{"results in the next message too",
			reply(calls) + `{"id":"3","type":"user","content":` + results + "}", want, ""},
		{"thoughts", reply(`"content":"x","thoughts":[{"subject":"s","description":"d"}]`),
			"user[go] model[thought **s** d, x]", ""},
	})
}
