package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
)

// RecallCall is the arguments of the recall tool.
type RecallCall struct {
	Ref, Query    string
	Offset, Limit uint32
}

// defaultPage is how many characters a call with no limit gets.
const defaultPage = 20_000

// Recall returns one page of a search or of archived text. For the latter it also counts the characters that follow.
func (a *Archive) Recall(ctx context.Context, call RecallCall) (page string, more int, err error) {
	ref, err := archive.ParseRef(call.Ref)
	switch {
	case err != nil && call.Query != "":
		return "", 0, fmt.Errorf("a search needs the reference under Archive as its ref: %w", err)
	case err != nil:
		return "", 0, err
	case call.Query != "":
		page, err = archive.Search(ctx, a, ref.ID, call.Query)
		return page, 0, err
	}
	text, err := archive.Recall(ctx, a, ref)
	page, more = archive.Page(text, int(call.Offset), int(cmp.Or(call.Limit, defaultPage)))
	return page, more, err
}

// recallReply answers a client that cannot read the archive's formats itself.
type recallReply struct {
	Text string `json:"text"`
	More int    `json:"more"`
	// Reason is a code, a colon and a sentence.
	Reason string `json:"reason,omitempty"`
}

const (
	// recallSubject is among those that a tenant may publish to already, and it alone says whose archive is read.
	recallSubject = "compact.blob.*.ask.archive.recall"
	recallTimeout = 20 * time.Second
)

func (c *Conn) answerRecall(ctx context.Context, subject, arguments string) string {
	tenant := strings.Split(subject, ".")[2]
	body, _ := json.Marshal(c.recall(ctx, tenant, []byte(arguments))) // it always encodes
	return string(body)
}

func (c *Conn) recall(ctx context.Context, tenant string, arguments []byte) (reply recallReply) {
	defer func() {
		if recover() != nil {
			reply = recallReply{Reason: "internal_error: the worker panicked on this request; report this as a bug"}
		}
	}()
	var call RecallCall
	if err := cmp.Or(events.CheckName("tenant", tenant), json.Unmarshal(arguments, &call)); err != nil {
		return recallReply{Reason: "bad_request: the arguments must be {ref, query, offset, limit}: " + err.Error()}
	}
	const mostBytesPerCharacter = len(`\u0000`)
	call.Limit = min(cmp.Or(call.Limit, defaultPage), uint32(c.inlineLimit()/mostBytesPerCharacter))
	page, more, err := c.Archive(tenant).Recall(ctx, call)
	switch {
	case errors.Is(err, archive.ErrBadRef):
		return recallReply{Reason: "bad_request: " + err.Error()}
	case errors.Is(err, archive.ErrExpired):
		return recallReply{Reason: "expired: " + err.Error()}
	case err != nil:
		return recallReply{Reason: "queue_error: " + err.Error()}
	}
	return recallReply{Text: page, More: more}
}
