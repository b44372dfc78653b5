// Package secrets masks credentials in text that is about to leave for a model.
// It knows common shapes; a secret that looks like any other word gets through.
package secrets

import (
	"regexp"
	"slices"
	"strings"
)

const mask = "[REDACTED]"

const secretName = `(?:api[_-]?key|access[_-]?key|private[_-]?key|secret(?:[_-]?key(?:[_-]?base)?)?|token|` +
	`passw(?:or)?d|passphrase|credentials?)`

var secretCues = []string{
	"api_key",
	"api-key",
	"apikey",
	"access_key",
	"access-key",
	"accesskey",
	"private",
	"secret",
	"token",
	"passw",
	"passphrase",
	"credential",
}

// shape is one kind of secret. The pattern's first two groups are kept, and the rest of its match is masked.
type shape struct {
	// cues spare running the pattern, which is hundreds of times slower than a search: every
	// match holds one of them. A cue in lower case is found in any case.
	cues    []string
	pattern *regexp.Regexp
}

var shapes = []shape{
	// Either end of a key may have been cut from an excerpt.
	{
		[]string{"-----BEGIN "},
		regexp.MustCompile(
			`()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/=]+(?:\n|\\n)|\s|\\+[nr])*`,
		),
	},
	{
		[]string{"-----END "},
		regexp.MustCompile(`()(?:[A-Za-z0-9+/=]+(?:\r?\n|\\+n))+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----`),
	},
	{
		strings.Fields(
			"sk- k_live_ k_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox AKIA ASIA AIza hf_ npm_ gsk_ eyJ " +
				"SU SA SO",
		),
		regexp.MustCompile(
			`(^|\W|\\[nt])(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|` +
				`glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|` +
				`(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,` +
				`}\.[\w-]{8,}|S[UAO][A-Z2-7]{56})`,
		),
	},
	{
		[]string{"authorization", "bearer "},
		regexp.MustCompile(`(?i)(authorization\W{1,6}basic |\bbearer )[\w.~+/=-]{12,}`),
	},
	{[]string{"://"}, regexp.MustCompile(`(://[^\s/:@]*:)[^\s/@]+(@)`)},
	{secretCues, regexp.MustCompile(`(?i)(` + secretName + `\\*["']?\s*[:=]\s*\\*["'])[^"'\\\n]{4,}`)},
	{
		secretCues,
		regexp.MustCompile(
			`(?i)(` + secretName + `(?:=|: | = )|--(?:password|token|api-key|secret) )[^\s"'\\&,;(){}\[\]]{6,}(\s|` +
				`$|["'\\&,;])`,
		),
	},
}

// Mask returns the text with every credential that it recognises replaced.
func Mask(text string) string {
	lower := strings.ToLower(strings.ToUpper(text)) // both, to fold case as the patterns do
	found := func(cue string) bool { return strings.Contains(lower, cue) || strings.Contains(text, cue) }
	for _, s := range shapes {
		if slices.ContainsFunc(s.cues, found) {
			text = s.pattern.ReplaceAllString(text, "${1}"+mask+"${2}")
		}
	}
	return text
}
