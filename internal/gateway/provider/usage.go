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
	// AsSent is the size of the prompt that was sent, or 0 if the report does not show it.
	// A provider that runs tools of its own reads the prompt several times, and adds those up.
	AsSent int
}

// serverTools matches what a reply holds once the provider has run a tool itself.
var serverTools = regexp.MustCompile(`"type": ?"(?:server_tool_use|mcp_tool_use|` +
	`(?:web_search|file_search|code_interpreter|image_generation|mcp)_call)"|"web_\w+_requests": ?[1-9]`)

// usageIn reads a whole response or a stream of events. Quotes in the model's text are escaped, and never match.
func usageIn(response []byte, format transcript.Format) Usage {
	name := []byte(`"usage":`)
	if format == transcript.Gemini {
		name = []byte(`"usageMetadata":`)
	}
	var report rawjson.Value
	var upToReport []byte
	for _, rest, more := bytes.Cut(response, name); more; _, rest, more = bytes.Cut(rest, name) {
		next := rawjson.First(bytes.TrimSpace(rest))
		if usageOf(next, format).Prompt == 0 {
			continue
		}
		report = next
		upToReport = response[:len(response)-len(rest)+len(next)]
		// The first report of Anthropic's stream precedes any tool that the server runs.
		if format == transcript.Anthropic {
			break
		}
	}
	usage := usageOf(report, format)
	if !serverTools.Match(upToReport) {
		usage.AsSent = usage.Prompt
	}
	for pass := range report.Get("iterations").Elements() {
		if pass.Get("type").Is(`"message"`) {
			usage.AsSent = usageOf(pass, format).Prompt
			break
		}
	}
	return usage
}

func usageOf(report rawjson.Value, format transcript.Format) Usage {
	count := func(path ...string) int {
		value := report
		for _, name := range path {
			value = value.Get(name)
		}
		n, _ := strconv.Atoi(string(value)) // what is absent counts as 0
		return max(0, n)
	}
	openAI := func(total, details string) Usage {
		return Usage{
			Prompt:     count(total),
			CacheRead:  count(details, "cached_tokens"),
			CacheWrite: count(details, "cache_write_tokens"),
		}
	}
	switch format {
	case transcript.Anthropic:
		read := count("cache_read_input_tokens")
		written := count("cache_creation_input_tokens")
		return Usage{Prompt: count("input_tokens") + read + written, CacheRead: read, CacheWrite: written}
	case transcript.Responses:
		return openAI("input_tokens", "input_tokens_details")
	case transcript.Gemini:
		return Usage{Prompt: count("promptTokenCount"), CacheRead: count("cachedContentTokenCount")}
	}
	return openAI("prompt_tokens", "prompt_tokens_details")
}
