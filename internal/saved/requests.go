package saved

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/compactd/compactd/internal/rawjson"
)

// Times returns when each row of a transcript was complete. A time that the file does not give is zero, or missing.
func (f *File) Times(transcript int) (times []time.Time) {
	if f.times != nil {
		return f.times
	}
	body := rawjson.Trim(f.Transcripts[transcript])
	if !body.IsArray() {
		body = body.Get("messages")
	}
	for row := range body.Elements() {
		times = append(times, timeOf(row.Get("timestamp")))
	}
	return times
}

// timeOf reads RFC 3339, or seconds or milliseconds since 1970. Anything else is the zero time.
func timeOf(value rawjson.Value) time.Time {
	const mostSeconds = 1e11 // the year 5138 in seconds, and 1973 in milliseconds
	switch number, _ := strconv.ParseFloat(string(value), 64); {
	case number > mostSeconds:
		return time.UnixMilli(int64(number))
	case number > 0:
		return time.UnixMilli(int64(number * 1000))
	}
	at, _ := time.Parse(time.RFC3339, value.Text())
	return at
}

var hourCache = regexp.MustCompile(`"(ttl":\s*"1h"|ephemeral_1h_input_tokens":\s*[1-9])`)

// UsesHourCache reports whether a cache mark asks for Anthropic's one-hour cache, or a reply was billed for it.
func (f *File) UsesHourCache() bool {
	return slices.ContainsFunc(f.records, func(r record) bool { return hourCache.Match(r.Value) })
}

// SmallestPrompt is the fewest tokens that the provider counted in a request of Claude Code, pi or Codex, or else 0.
// Unlike the transcript, that count always includes the system prompt and the tools.
func (f *File) SmallestPrompt() (smallest int) {
	for _, r := range f.records {
		usage := r.Get("message").Get("usage").Map()
		tokens := 0
		for _, count := range []rawjson.Value{
			usage["input_tokens"], usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"],
			usage["input"], usage["cacheRead"], usage["cacheWrite"],
			r.Get("payload").Get("info").Get("last_token_usage").Get("input_tokens"),
		} {
			n, _ := strconv.Atoi(string(count))
			tokens += n
		}
		if tokens > 0 && !r.Get("isSidechain").Is("true") && !r.Get("parent_tool_use_id").IsString() {
			smallest = min(cmp.Or(smallest, tokens), tokens)
		}
	}
	return smallest
}
