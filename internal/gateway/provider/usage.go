package provider

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Usage is what a provider reported of a prompt. Prompt includes the cache's reads and writes.
type Usage struct {
	Prompt, CacheRead, CacheWrite int
	// HourWrite is the part of CacheWrite that is kept for an hour, which costs more.
	HourWrite int
	// AsSent is the size of the prompt that was sent, or 0 if the report does not show it.
	// A provider that runs tools of its own reads the prompt several times, and adds those up.
	AsSent int
}

// Plus adds another report's counts so many times.
func (u Usage) Plus(other Usage, times int) Usage {
	u.Prompt += times * other.Prompt
	u.CacheRead += times * other.CacheRead
	u.CacheWrite += times * other.CacheWrite
	u.HourWrite += times * other.HourWrite
	return u
}

// serverTools matches what a reply holds once the provider has run a tool itself.
var serverTools = regexp.MustCompile(`"type": ?"(?:server_tool_use|mcp_tool_use|` +
	`(?:web_search|file_search|code_interpreter|image_generation|mcp)_call)"|"web_\w+_requests": ?[1-9]`)

// usageIn reads a whole response or a stream of events. Quotes in the model's text are escaped, and never match.
func usageIn(response []byte, format transcript.Format) Usage {
	a := apiOf(format)
	name := []byte(`"` + a.usageMember + `":`)
	var report rawjson.Value
	var upToReport []byte
	for _, rest, more := bytes.Cut(response, name); more; _, rest, more = bytes.Cut(rest, name) {
		next := rawjson.First(bytes.TrimSpace(rest))
		if a.readUsage(next).Prompt == 0 {
			continue
		}
		report = next
		upToReport = response[:len(response)-len(rest)+len(next)]
		if a.trustsFirstUsage {
			break
		}
	}
	usage := a.readUsage(report)
	if !serverTools.Match(upToReport) {
		usage.AsSent = usage.Prompt
	}
	for pass := range report.Get("iterations").Elements() {
		if pass.Get("type").Is(`"message"`) {
			usage.AsSent = a.readUsage(pass).Prompt
			break
		}
	}
	return usage
}

// count reads a number of tokens. What is absent counts as 0.
func count(value rawjson.Value) int {
	n, _ := strconv.Atoi(string(value))
	return max(0, n)
}
