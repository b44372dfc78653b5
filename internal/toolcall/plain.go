package toolcall

import "strings"

// needsParser has the bytes that mean something to a shell outside quotes.
var needsParser = func() (table [256]bool) {
	for c := range ' ' + 1 {
		table[c] = true
	}
	for _, c := range "'\"\\$`|&;<>(){}#![" {
		table[c] = true
	}
	return table
}()

// plainSteps splits a command that has only words, whole quoted words, "|" and "&&", and reports false for any
// other. Most commands are like that, and the parser takes several times as long over them.
func plainSteps(script string) ([]step, bool) {
	var steps []step
	words := make([]string, 0, 12)
	for rest := script; ; {
		rest = strings.TrimLeft(rest, " ")
		piped := strings.HasPrefix(rest, "| ")
		if rest == "" || piped || strings.HasPrefix(rest, "&& ") {
			if len(words) == 0 || !isPlainProgram(words[0]) {
				return nil, false
			}
			steps = append(steps, step{words: words[:len(words):len(words)], piped: piped, hidden: piped})
			if rest == "" {
				return steps, true
			}
			words = words[len(words):]
			rest = rest[2:]
			continue
		}
		token, ok := plainToken(rest)
		if !ok {
			return nil, false
		}
		rest = rest[len(token):]
		switch {
		case token[0] == '"' || token[0] == '\'':
			words = append(words, token[1:len(token)-1])
		case !strings.HasPrefix(token, "2>"):
			words = append(words, token)
		}
	}
}

// plainToken returns the word, the quoted word or the harmless redirect that text starts with.
func plainToken(text string) (token string, ok bool) {
	end := 0
	switch {
	case text[0] == '\'' || text[0] == '"':
		end = strings.IndexByte(text[1:], text[0]) + 2
		if end < 2 || text[0] == '"' && !isPlainInQuotes(text[1:end-1]) {
			return "", false
		}
	case strings.HasPrefix(text, "2>&1"):
		end = len("2>&1")
	case strings.HasPrefix(text, "2>/dev/null"):
		end = len("2>/dev/null")
	default:
		for end < len(text) && !needsParser[text[end]] {
			end++
		}
	}
	return text[:end], end > 0 && (end == len(text) || text[end] == ' ')
}

func isPlainInQuotes(text string) bool {
	return !strings.ContainsAny(text, "$`") && !strings.HasSuffix(text, `\`) && !strings.Contains(text, "\\\n")
}

func isPlainProgram(word string) bool {
	switch word {
	case "if", "for", "while", "until", "case", "select", "function", "time", "coproc", "let",
		"export", "declare", "local", "readonly", "typeset":
		return false
	}
	return !strings.Contains(word, "=")
}
