package secrets

import "strings"

// The shortest values that are masked. Shorter ones are more often counts, switches or words.
const (
	shortestValue     = 4
	shortestBareValue = 6
)

// beforeOperator is what may stand between a name and its = or :.
const beforeOperator = " \t\"'\\]"

// keywords stand where a value would, in code and in messages.
var keywords = strings.Fields("true false null none undefined string number boolean optional required missing " +
	"invalid expired bearer")

// span is a part of a text. The zero span is nothing.
type span struct{ start, end int }

// maskAssignments masks the value in name=value and name: value, where the name is a secret's.
func maskAssignments(text string) string {
	return maskSpans(text, func(at int) span {
		if text[at] != '=' && text[at] != ':' {
			return span{}
		}
		return assignedSecret(text, at)
	})
}

// maskFlags masks the value in --name value, where the name is a secret's.
func maskFlags(text string) string {
	return maskSpans(text, func(at int) span {
		if text[at] != ' ' {
			return span{}
		}
		name := nameEnding(text[:at])
		isFlag := strings.HasPrefix(name, "--") && !strings.HasPrefix(name, "--no-")
		if !isFlag || strings.HasPrefix(text[at:], " -") || !namesSecret(name) && name != "--pass" {
			return span{}
		}
		return secretValue(text, at+1, name, false)
	})
}

// maskSpans asks at each position for a span that follows it, and masks those.
func maskSpans(text string, secretAfter func(at int) span) string {
	var masked strings.Builder
	copied := 0
	for at := 0; at < len(text); at++ {
		if secret := secretAfter(at); secret != (span{}) {
			masked.WriteString(text[copied:secret.start])
			masked.WriteString(mask)
			copied = secret.end
			at = secret.end - 1
		}
	}
	if copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

func assignedSecret(text string, operator int) span {
	name := nameEnding(strings.TrimRight(text[:operator], beforeOperator))
	rest := text[operator+1:]
	if strings.HasPrefix(rest, ":") || text[operator] == '=' && strings.HasPrefix(rest, "=") {
		return span{} // a path such as token::Kind, or a comparison
	}
	rest = strings.TrimLeft(rest, "=>") // := and =>
	value := strings.TrimLeft(rest, " \t")
	tight := text[operator] == '=' && len(value) == len(rest)
	quoted := startsQuoted(value)

	// An abbreviation alone is a password in pass=x and "pass": "x", but not in a test's "PASS: TestName".
	abbreviated := isOneOf(strings.TrimLeft(name, "-"), abbreviations) && (tight || quoted)
	if !abbreviated && !namesSecret(name) {
		return span{}
	}
	if _, directory := cutEnding(name, "pwd"); directory && strings.HasPrefix(strings.TrimLeft(value, `\"'`), "/") {
		return span{}
	}
	environment := isUpperCase(name) && strings.HasSuffix(text[:operator], name)
	switch {
	case !quoted && text[operator] == ':' && len(value) == len(rest):
		return span{} // a place such as token:123456, or a part of an ARN
	case !quoted && environment && text[operator] == '=' && !tight:
		return span{} // an empty variable, and then the next word
	}
	return secretValue(text, len(text)-len(value), name, environment && tight)
}

// secretValue returns the value at start, unless it is code or too short. A shell word may hold any punctuation.
func secretValue(text string, start int, name string, shellWord bool) span {
	rest := text[start:]
	var value string
	shortest := shortestValue
	switch {
	case startsQuoted(rest):
		opened := strings.TrimLeft(rest, `\`)
		start = len(text) - len(opened) + 1
		value = upToAny(opened[1:], opened[:1]+"\\\n")
	case shellWord:
		value = strings.TrimRight(upToAny(rest, " \t\r\n\"'`\\"), ",;")
		if strings.HasSuffix(value, "(") || strings.HasSuffix(value, "[") {
			return span{} // a call or an index, with a string in it
		}
	default:
		shortest = shortestBareValue
		value = upToAny(rest, " \t\r\n\"'`\\&,;(){}[]")
		if isCode(name, value, rest[len(value):]) {
			return span{}
		}
	}
	if len(value) < shortest || isOneOf(value, keywords) || isPlaceholder(value) {
		return span{}
	}
	return span{start, start + len(value)}
}

// isCode says whether an unquoted value is an expression: a call, an index, or a variable that holds the secret.
func isCode(name, value, after string) bool {
	if after != "" && strings.IndexByte("([{", after[0]) >= 0 {
		return true
	}
	if value == "" || !consistsOf(value, func(b byte) bool { return isLetter(b) || b == '_' || b == '.' }) {
		return false
	}
	_, sameName := cutEnding(name, value)
	object, _, isField := strings.Cut(value, ".")
	return sameName && !isUpperCase(name) ||
		isField && (object == "self" || object == "this") ||
		strings.ContainsAny(value, "._") && namesSecret(value)
}

// isPlaceholder says whether a value only stands for a secret: $NAME, ${NAME}, $(command), <name> or the mask.
func isPlaceholder(value string) bool {
	if variable, found := strings.CutPrefix(value, "$"); found {
		return variable[0] == '{' || variable[0] == '(' || isUpperCase(variable) && consistsOf(variable, isNameByte)
	}
	return strings.HasPrefix(value, mask) || value[0] == '<' && strings.HasSuffix(value, ">")
}

// startsQuoted allows for the backslashes that a quote has inside JSON.
func startsQuoted(text string) bool {
	text = strings.TrimLeft(text, `\`)
	return text != "" && (text[0] == '"' || text[0] == '\'')
}

// nameEnding returns the name that the text ends with.
func nameEnding(text string) string {
	start := len(text)
	for start > 0 && isNameByte(text[start-1]) {
		start--
	}
	if 0 < start && start < len(text) && text[start-1] == '\\' && (text[start] == 'n' || text[start] == 'r') {
		start++ // the letter of an escaped line break
	}
	return text[start:]
}

func upToAny(text, stops string) string {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}
