package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// A stream that refuses when full must keep room for the tenant that comes next. So a tenant may add to it only while
// it holds less than a multiple of what is still free. With the usual multiple one tenant stops at 80%, and two at 89%.
const usualTimesFree = 4

// claim is a tenant's wish to add to a stream.
type claim struct {
	// filter matches the tenant's subjects, and bytes is the size of what it would add.
	filter string
	bytes  int64
	// maxBytes is how full the stream may get, or 0 or less if it has no such limit.
	maxBytes  int64
	timesFree float64
}

// hasItsShare reports whether a claim must be refused. A server counts messages by subject, but not bytes, so the
// tenant's are taken to be of the size that it now sends. If they cannot be counted, only the stream's limits hold.
func (c *Conn) hasItsShare(ctx context.Context, info *jetstream.StreamInfo, wish claim) bool {
	exceeds := func(held, used, limit int64) bool {
		return limit > 0 && held > 0 && float64(min(held, used)) >= wish.timesFree*float64(limit-used)
	}
	exceedsWith := func(messages, bytes int64) bool {
		return exceeds(bytes, int64(info.State.Bytes)+wish.bytes, wish.maxBytes) ||
			exceeds(messages, int64(info.State.Msgs), info.Config.MaxMsgs)
	}
	if !exceedsWith(math.MaxInt64, math.MaxInt64) {
		return false // it could hold all that the stream has, so there is no need to count
	}
	messages := c.countMessages(ctx, wish.filter)
	return exceedsWith(messages, messages*min(wish.bytes, int64(c.inlineLimit())))
}

// countMessages asks for a batch of one, whose reply says how many more match. It returns 0 if it cannot tell.
func (c *Conn) countMessages(ctx context.Context, filter string) int64 {
	question, _ := json.Marshal(map[string]any{"seq": 1, "next_by_subj": filter, "batch": 1}) // it always encodes
	reply, err := c.request(ctx, "$JS.API.DIRECT.GET."+streamOf(filter), question)
	if err != nil {
		return 0
	}
	more, err := strconv.ParseInt(reply.Header.Get("Nats-Num-Pending"), 10, 64)
	if err != nil {
		return 0
	}
	return more + 1
}

func shareTaken(stream string) error {
	return fmt.Errorf("%w: this tenant has its share of the stream %s; try again later, or %s",
		ErrStorageFull, stream, raiseLimit)
}
