// Package secrets masks credentials in text that compactd writes or sends to a model.
// It knows common shapes; a secret that looks like any other word gets through.
package secrets

import (
	"regexp"
	"strings"
)

const mask = "[REDACTED]"

// shape is one kind of secret. Masking is hundreds of times slower than a search, so the other fields
// say what a text must hold before it is tried.
type shape struct {
	// cues are texts, of two bytes or more, of which every match holds one. One in lower case is found in any case.
	cues []string
	// cueFits, if set, says whether a cue at this position can belong to a match.
	cueFits func(text string, at int) bool
	// needs, if set, is true of every text with a match.
	needs func(text string) bool
	mask  func(text string) string
}

const (
	// laterInCommand skips arguments and continued lines, but not the end of a shell command.
	laterInCommand = `\b(?:[^\n|;&]|\\\r?\n|[;&][^\s&]|; \w+=)*?\s`
	// argument is a word or a quoted text. A variable is not one: its name is no secret.
	argument = `(?:\\*"[^"$\\\n][^"\\\n]*\\*"|'[^'\n]+'|[^\s"'\\$-][^\s"'\\]*)`
	userFlag = `(?:curl|wget)` + laterInCommand + `(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =]+)`
)

var shapes = []shape{
	// Either end of a private key may have been cut from an excerpt.
	{
		cues: []string{"BEGIN "}, needs: containing("PRIVATE KEY"),
		mask: replacing(`()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----` +
			`(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/=]+(?:\n|\\n)|\s|\\+[nr])*`),
	},
	{
		cues: []string{"END "}, needs: containing("PRIVATE KEY"),
		mask: replacing(`()(?:[A-Za-z0-9+/=]+(?:\r?\n|\\+n))+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----`),
	},
	// Keys that their issuer marks with a prefix.
	{
		cues: strings.Fields("sk- sk_live_ sk_test_ rk_live_ rk_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- " +
			"xox AKIA ASIA AIza hf_ npm_ gsk_ eyJ"),
		cueFits: startsWordOf(11),
		mask: replacing(`(^|\W|\\[nt])(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{12,}|gh[pousr]_\w{20,}|` +
			`github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}\w*|` +
			`AIza[\w-]{30,}|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})`),
	},
	// NATS seeds.
	{
		cues: []string{"SU", "SA", "SO"}, cueFits: startsWordOf(58),
		mask: replacing(`(^|\W|\\[nt])S[UAO][A-Z2-7]{56}\w*`),
	},
	// HTTP credentials.
	{
		cues: []string{"authorization"},
		mask: replacing(`(?i)(authorization\\*["']?\]?\s*[:=,]\s*\\*["']?(?:basic|bearer|token|api-?key|key|bot|` +
			`oauth|ssws|negotiate|ntlm) +)[\w.~+/=:-]{6,}`),
	},
	{cues: []string{"authorization"}, mask: replacing(`(?i)(authorization\W{1,6}basic )[\w.~+/=-]{12,}`)},
	{cues: []string{"authorization"}, mask: replacing(`(?i)(authorization\\*["']?: *\\*["']?)[\w~+/=-]{20,}`)},
	{cues: []string{"bearer "}, mask: replacing(`(?i)(\bbearer )[\w.~+/=-]{12,}`)},
	{cues: []string{"://"}, needs: containing("@"), mask: replacing(`(://[^\s/:@]*:)[^\s/@]+(@)`)},
	// Passwords on a command line.
	{
		cues: []string{"curl", "wget"}, needs: hasUserAndColon,
		mask: replacing(
			`(`+userFlag+`\\*["'][^\s:"']*:)[^"'\\$\n][^"'\\\n]*`,
			`(`+userFlag+`[^\s:"'/]*:)`+argument,
			`(`+userFlag+`\\*["']?)[\w-]{16,}(:(?:[\s"'\\]|$))`, // a key as the user, with no password
		),
	},
	{
		cues: []string{"mysql", "mariadb"}, needs: containing(" -p"),
		mask: replacing(`((?:^|[\s"'(/]|\\n)(?:mysql|mariadb)(?:-?(?:dump|admin|import|check|show))?` +
			`(?: +(?:-[^\s;|&]+(?: +[^\s;|&-][^\s;|&]*)?|\w+|\\\n))*? +-p)` + argument),
	},
	{
		cues: []string{"sshpass", "login", "mongo"}, needs: containing(" -p"),
		mask: replacing(`(\b(?:sshpass +|(?:(?:docker|podman|registry|az) login|mongo(?:sh|dump|restore))` +
			laterInCommand + `)-p *)` + argument),
	},
	{
		cues: []string{"redis-cli"}, needs: containing(" -a "),
		mask: replacing(`(redis-cli` + laterInCommand + `-a +)` + argument),
	},
	{cues: []string{"pass", "token", "key", "secret"}, cueFits: inFlag, mask: maskFlags},
	{cues: strings.Fields("pass pw token key secret credential"), cueFits: inAssignedName, mask: maskAssignments},
}

func containing(part string) func(string) bool {
	return func(text string) bool { return strings.Contains(text, part) }
}

// replacing returns a function that masks the patterns' matches, except for their first two groups.
func replacing(patterns ...string) func(string) string {
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		compiled = append(compiled, regexp.MustCompile(pattern))
	}
	return func(text string) string {
		for _, pattern := range compiled {
			if pattern.MatchString(text) { // replacing copies the text even without a match
				text = pattern.ReplaceAllString(text, "${1}"+mask+"${2}")
			}
		}
		return text
	}
}

// Mask returns the text with every credential that it recognises replaced. Masking the result changes nothing.
// Text without a secret is read about once, and is not copied.
func Mask(text string) string {
	// Masking one secret can put another at the start of a word, where it is recognised.
	for {
		masked := maskOnce(text)
		if masked == text {
			return text
		}
		text = masked
	}
}

func maskOnce(text string) string {
	cued := index.shapesCuedIn(text)
	for i := range shapes {
		s := &shapes[i]
		if cued.has(i) && (s.needs == nil || s.needs(text)) {
			text = s.mask(text)
		}
	}
	return text
}
