package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestEachFormatDeclaresAToolInItsOwnWay(t *testing.T) {
	t.Parallel()
	const named, schema = `"name":"recall","description":"Finds \"100%s\"."`, `{"type":"object"}`
	declarations := map[transcript.Format]string{
		transcript.Chat:      `{"type":"function","function":{` + named + `,"parameters":` + schema + `}}`,
		transcript.Anthropic: `{` + named + `,"input_schema":` + schema + `}`,
		transcript.Responses: `{"type":"function",` + named + `,"parameters":` + schema + `,"strict":false}`,
		transcript.Gemini:    `{"functionDeclarations":[{` + named + `,"parameters":` + schema + `}]}`,
		transcript.Converse:  `{"toolSpec":{` + named + `,"inputSchema":{"json":` + schema + `}}}`,
	}
	for _, format := range transcript.Formats() {
		tool, err := format.DeclareTool("recall", `Finds "100%s".`, rawjson.Value(schema))
		Must(t, err)
		Equal(t, string(format), string(tool), declarations[format])
	}
}

func TestAnUnknownFormatIsAnsweredWithTheKnownOnes(t *testing.T) {
	t.Parallel()
	_, err := transcript.Format("openai").DeclareTool("recall", "", rawjson.Value("{}"))
	Has(t, fmt.Sprint(err), `the format is "openai"; use `)
	for _, format := range transcript.Formats() {
		Has(t, fmt.Sprint(err), string(format))
	}
}

func TestTheRulesThatEachFormatSetsForOtherPackages(t *testing.T) {
	t.Parallel()
	traits := map[transcript.Format]transcript.Traits{
		transcript.Chat:      {RefusesUserAfterResult: true},
		transcript.Anthropic: {MaxCacheMarks: 4},
		transcript.Responses: {DropsItemIDs: true},
		transcript.Gemini:    {},
		transcript.Converse:  {MaxCacheMarks: 4},
	}
	for _, format := range transcript.Formats() {
		Equal(t, string(format), parse(t, everyKind(string(format))).Traits(), traits[format])
	}
}

func TestOneSessionReadsAlikeInEveryFormat(t *testing.T) {
	t.Parallel()
	const want = "text | text media | reasoning text call call result result | reasoning text | text"
	for _, format := range transcript.Formats() {
		parsed := parse(t, everyKind(string(format)))
		rounds := []string{parsed.Blocks[0].Kind.String()}
		for _, round := range parsed.Rounds[parsed.PromptRows():] {
			var kinds []string
			for _, b := range parsed.BlocksOf(round) {
				kinds = append(kinds, b.Kind.String())
			}
			rounds = append(rounds, strings.Join(kinds, " "))
		}
		Equal(t, string(format), strings.Join(rounds, " | "), want)
		Equal(t, string(format)+", detected", parsed.Format, format)
		Equal(t, string(format)+", a result's call", blockOf(t, parsed, Prose("b", 40)).Pair.Text(), `{"path":"b"}`)
	}
}

func TestARewriteKeepsTheInputsStyle(t *testing.T) {
	t.Parallel()
	rows := []rawjson.Value{rawjson.Value("1"), rawjson.Value("2")}
	ask := user("go")
	for rule, c := range map[string]struct{ body, want string }{
		"rows are separated as the first two were": {"[" + ask + " ,\n" + ask + "]", "[1 ,\n2]"},
		"one row shows the style by its indent":    {"[\n  " + ask + "\n]", "[\n  1,\n  2\n]"},
		"a system prompt before the list":          {messages(ask), `{"system":"new","messages":[1,2]}`},
		"a system prompt after the list": {
			`{"messages":[` + ask + `], "system": "s", "n": 1.0}`, `{"messages":[1,2], "system": "new", "n": 1.0}`,
		},
	} {
		Equal(t, rule, string(parse(t, c.body).Rewrite(rows, rawjson.Quote("new"))), c.want)
	}
}
