// Package secrets masks credentials in text that is about to leave for a model.
// It knows common shapes; a secret that looks like any other word gets through.
package secrets

import "regexp"

const mask = "[REDACTED]"

const secretName = `(?:api[_-]?key|access[_-]?key|private[_-]?key|secret(?:[_-]?key(?:[_-]?base)?)?|token|passw(?:or)?d|passphrase|credentials?)`

// Each pattern's first group is kept, and the rest of its match is masked.
var patterns = []*regexp.Regexp{
	// Either end of a key may have been cut from an excerpt.
	regexp.MustCompile(`()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/=]+(?:\n|\\n)|\s|\\+[nr])*`),
	regexp.MustCompile(`()(?:[A-Za-z0-9+/=]+(?:\r?\n|\\+n))+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----`),
	regexp.MustCompile(`(^|\W|\\[nt])(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|` +
		`(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|S[UAO][A-Z2-7]{56})`),
	regexp.MustCompile(`(?i)(authorization\W{1,6}basic |\bbearer )[\w.~+/=-]{12,}`),
	regexp.MustCompile(`(://[^\s/:@]*:)[^\s/@]+(@)`),
	regexp.MustCompile(`(?i)(` + secretName + `\\*["']?\s*[:=]\s*\\*["'])[^"'\\\n]{4,}`),
	regexp.MustCompile(`(?i)(` + secretName + `(?:=|: | = )|--(?:password|token|api-key|secret) )[^\s"'\\&,;(){}\[\]]{6,}(\s|$|["'\\&,;])`),
}

// Mask returns the text with every credential that it recognises replaced.
func Mask(text string) string {
	for _, pattern := range patterns {
		text = pattern.ReplaceAllString(text, "${1}"+mask+"${2}")
	}
	return text
}
