package agents

import (
	"regexp"
	"strings"
)

// Where a format allows no image in a result, an agent sends it in a user row, often under a caption.

// caption matches the wordings of captions: "Attached image(s) from tool result:", "Tool result image:".
var caption = regexp.MustCompile(`(?i)^\W*(?:` +
	`(?:attached |here is |here are )?(?:the )?(?:image|screenshot|media|file)\S* (?:from|returned by) .*\btool|` +
	`tool[ _](?:result|output|call)\W+(?:image|screenshot|media|file|tool_name)|` +
	`this is file \S+:$)`)

// MayBeCaption reports whether a text is short enough for a caption.
func MayBeCaption(text string) bool {
	const longest = 160
	return len(text) <= longest && !strings.Contains(strings.TrimSpace(text), "\n")
}

// IsCaption reports whether the text beside an image says that a tool returned that image.
func IsCaption(text string) bool {
	return MayBeCaption(text) && caption.MatchString(strings.TrimSpace(text))
}
