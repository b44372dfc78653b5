package toolcall

import (
	"strings"
	"testing"

	kit "github.com/compactd/compactd/internal/testkit"
)

func TestAnOutputIsSummedUpByItsTallyOrVerdict(t *testing.T) {
	t.Parallel()
	log := strings.Repeat("reading the next row of the ledger\n", 9)
	for result, want := range map[string]string{
		log + "ℹ pass 8\nℹ fail 0\nℹ duration_ms 12":     "passed: pass 8, fail 0",
		log + "# pass 6\n# fail 2\n# duration_ms 12":     "FAILED",
		log + "Tests: 4 passed\nTime: 2 s\nDone in 3 s.": "passed: Tests: 4 passed",
		log + "Import finished\nbye":                     "returned: Import finished",
		log + "row 10: Cork":                             "returned: 10 lines",
		log + "row 10: Cork\nExit code 0":                "exit 0: 10 lines",
		"[main 3fa9c21] Round last\n" + log + "mode 644": "returned: [main 3fa9c21] Round last",
		"a\nb\nc\nd": "returned: a ⏎ b ⏎ c ⏎ d",
	} {
		kit.Has(t, "^"+Judge(shell("make"), Result{Text: []byte(result)}).Text, "^"+want)
	}
}

func TestACauseIsNoWordInsideAName(t *testing.T) {
	t.Parallel()
	for line, isCause := range map[string]bool{
		"liberror-perl libfoo-exception2-dev": false,
		"Collecting exceptiongroup":           false,
		"Using the mirror's detailed catalog": false,
		"compiling src/errors.c":              false,
		"E: The disk is full":                 true,
		"write: No space left on device":      true,
		"KeyError: 'a'":                       true,
		"the mirror refused us":               true,
		"net.error: closed":                   true,
	} {
		kit.Equal(t, line, causeOf([]byte("start\n"+line+"\nbye")) == line, isCause)
	}
}
