package agents

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/compactd/compactd/internal/rawjson"
)

// textResult describes how an agent that uses no tool calls hands a result back as a user message.
type textResult struct {
	// header matches the start of the message.
	header *regexp.Regexp
	// userTags are the elements inside it in which the user speaks.
	userTags []string
}

// IsTextResult reports whether user text starts like a tool's result. Alone is
// true if the text is only that header, so that the output is the next part.
func IsTextResult(text string) (found, alone bool) {
	const searched = 1000
	for _, result := range known.textResults {
		if header := result.header.FindString(text[:min(len(text), searched)]); header != "" {
			return true, strings.TrimSpace(text[len(header):]) == ""
		}
	}
	return false, false
}

// WordsInTextResult returns the user's own words in such a result.
func WordsInTextResult(text string) []Segment {
	var segments []Segment
	for _, result := range known.textResults {
		for _, tag := range result.userTags {
			start := strings.Index(text, "<"+tag+">")
			end := strings.LastIndex(text, "</"+tag+">")
			if start >= 0 && end > start {
				segments = append(segments, Segment{Kind: Words, Text: text[start:end] + "</" + tag + ">"})
			}
		}
	}
	return segments
}

// QuotesUser reports whether a result passes on the user's words, as a rejected call's does.
func QuotesUser(result []byte) bool {
	const searched = 400
	start := bytes.TrimSpace(result[:min(len(result), searched)])
	opens := func(opening string) bool { return bytes.HasPrefix(start, []byte(opening)) }
	closes := func(ending string) bool { return bytes.HasSuffix(bytes.TrimSpace(result), []byte(ending)) }
	return containsAnyBytes(start, known.userPhrases) || slices.ContainsFunc(known.userOpenings, opens) ||
		slices.ContainsFunc(known.userEndings, closes)
}

// PointsToEarlierCopy reports whether a result says, in place of a file or a skill,
// that the agent already has it. The text may still have its JSON escapes.
func PointsToEarlierCopy(result []byte) bool {
	const longestNotice = 900
	if len(result) > longestNotice {
		return false
	}
	return containsAnyBytes(result, known.repeatPhrases) || bytes.Contains(result, []byte("unchanged")) &&
		unchangedStatus.Match(result)
}

// IsRepeatNotice reports whether a result is certainly such a notice, and no short file that reads like one.
func IsRepeatNotice(result []byte) bool {
	if object := rawjson.Trim(result); rawjson.Check(object) == nil {
		return object.Get("content_returned").Is("false") || object.Get("dedup").Is("true")
	}
	// A file's lines come with their numbers.
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(result), []byte("\n"))
	return containsAnyBytes(firstLine, known.repeatPhrases) && !unicode.IsDigit(rune(firstLine[0]))
}

var unchangedStatus = regexp.MustCompile(`"status\\?": ?\\?"unchanged`)

func containsAnyBytes(text []byte, phrases []string) bool {
	var buffer [128]byte // a conversion would allocate for each phrase of more than 32 bytes
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		return bytes.Contains(text, append(buffer[:0], phrase...))
	})
}
