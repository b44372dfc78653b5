package saved_test

import "testing"

const droidStart = `{"type":"session_start","id":"s"}
{"type":"message","id":"1","message":{"role":"user","content":"go"}}
{"type":"message","id":"2","message":{"role":"assistant","content":"ok"}}
`

func TestWhichDroidRecordsAreRead(t *testing.T) {
	t.Parallel()
	const before = "user[go] assistant[ok]"
	message := func(fields string) string {
		return droidStart + `{"type":"message","id":"1","message":{` + fields + "}}"
	}
	compaction := func(anchor string) string {
		return droidStart + `{"type":"compaction_state","summaryText":"s","anchorMessage":{"id":"` + anchor + `"}}`
	}
	thinking := func(signer string) string {
		return message(`"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":"sig",` +
			`"signatureProvider":"` + signer + `"}]`)
	}
	checkRules(t, []rule{
		{"for the model", message(`"role":"user","content":"x","visibility":"llm_only"`), before + " user[x]", ""},
		{"for the user", message(`"role":"user","content":"x","visibility":"user_only"`), before, ""},
		{"signed thinking", thinking("anthropic"), "user[go] assistant[ok, thought t(sig)]", ""},
		{"another provider's", thinking("openai"), "user[go] assistant[ok, thought t()]", ""},
		{"a compaction", compaction("1"), "user[s] assistant[ok]", ""},
		{"a lost anchor", compaction("9"), "user[s, go] assistant[ok]", "all earlier messages were kept"},
		{"todos", droidStart + `{"type":"todo_state"}`, before, ""},
		{"a new record", droidStart + `{"type":"memo"}`, before, `"memo"`},
	})
}
