package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// A stream that refuses when full must keep room for the tenant that comes next. So a tenant may add to it only while
// it holds less than a multiple of what is still free. With the usual multiple one tenant stops at 80%, and two at 89%.
const usualTimesFree = 4

// usedShare is how full a stream is, from 0 to 1, by whichever of its limits is nearer.
func usedShare(info *jetstream.StreamInfo, maxBytes int64) (used float64) {
	if maxBytes > 0 {
		used = float64(info.State.Bytes) / float64(maxBytes)
	}
	if info.Config.MaxMsgs > 0 {
		used = max(used, float64(info.State.Msgs)/float64(info.Config.MaxMsgs))
	}
	return used
}

// hasItsShare reports whether the tenant whose subjects match the filter may add no more. A server counts no bytes
// by subject, so the tenant's part goes by its messages. If they cannot be counted, only the stream's limit holds.
func (c *Conn) hasItsShare(
	ctx context.Context, info *jetstream.StreamInfo, maxBytes int64, timesFree float64, filter string,
) bool {
	used := usedShare(info, maxBytes)
	allowed := timesFree * (1 - used)
	if used < allowed {
		return false
	}
	messages := c.countMessages(ctx, filter)
	return messages > 0 && used*float64(messages)/float64(info.State.Msgs) >= allowed
}

// countMessages asks for a batch of one, whose reply says how many more match. It returns 0 if it cannot tell.
func (c *Conn) countMessages(ctx context.Context, filter string) int {
	question, _ := json.Marshal(map[string]any{"seq": 1, "next_by_subj": filter, "batch": 1}) // it always encodes
	reply, err := c.request(ctx, "$JS.API.DIRECT.GET."+streamOf(filter), question)
	if err != nil {
		return 0
	}
	more, err := strconv.Atoi(reply.Header.Get("Nats-Num-Pending"))
	if err != nil {
		return 0
	}
	return more + 1
}

func shareTaken(stream string) error {
	return fmt.Errorf("%w: this tenant has its share of the stream %s; try again later, or %s",
		ErrStorageFull, stream, raiseLimit)
}
