package saved

import (
	"time"

	"github.com/compactd/compactd/internal/rawjson"
)

// readMiniSWEAgent leaves out what that agent never sends: each message's extra, and its exit record.
func readMiniSWEAgent(messages rawjson.Value) *File {
	var rows []rawjson.Value
	var times []time.Time
	for message := range messages.Elements() {
		if !message.Get("role").Is(`"exit"`) {
			rows = append(rows, message.Without("extra"))
			times = append(times, timeOf(message.Get("extra").Get("timestamp")))
		}
	}
	f := asRequest("mini-swe-agent", "messages", rows, nil)
	f.times = times
	return f
}
