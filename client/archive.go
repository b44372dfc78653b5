package client

import (
	"context"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Errors of the archive, to test for with [errors.Is].
var (
	// ErrBadRef means that a reference is malformed, or points past what was archived.
	ErrBadRef = archive.ErrBadRef
	// ErrExpired means that the archive no longer has the piece.
	ErrExpired = archive.ErrExpired
	// ErrNotArchived means that a transcript has nothing to restore from.
	ErrNotArchived = archive.ErrNotArchived
	// ErrEdited means that a transcript's compacted part was changed, so that it cannot be restored.
	ErrEdited = archive.ErrEdited
)

// Recall returns text that a compaction with [Options.Archive] removed. The
// reference is what follows the word "recall" in a stub or a list.
func (c *Client) Recall(ctx context.Context, ref string) (string, error) {
	parsed, err := archive.ParseRef(ref)
	if err != nil {
		return "", err
	}
	return archive.Recall(ctx, c.conn.Archive(c.tenant), parsed)
}

// Search looks through all that the archived compactions of a transcript have removed. The query is a few
// words, or the number of a call such as "#14". The answer is one page of quoted passages, written for a model.
func (c *Client) Search(ctx context.Context, compacted []byte, query string) (string, error) {
	if _, err := archive.PointIn(compacted); err != nil {
		return "", invalid(err)
	}
	id, err := archive.InputOf(ctx, c.conn.Archive(c.tenant), compacted)
	if err != nil {
		return "", err
	}
	return archive.Search(ctx, c.conn.Archive(c.tenant), id, query)
}

// Restore undoes the archived compactions of a transcript, back to the first or
// to one that was not archived. Messages that came after them are kept.
func (c *Client) Restore(ctx context.Context, compacted []byte) ([]byte, error) {
	if _, err := archive.PointIn(compacted); err != nil {
		return nil, invalid(err)
	}
	return archive.Restore(ctx, c.conn.Archive(c.tenant), compacted)
}

// RecallToolName is the tool that stubs tell the model to call.
const RecallToolName = agents.RecallTool

const (
	recallDescription = "Read back or search the text that was removed when this conversation was compacted."
	recallSchema      = `{"type":"object","properties":{` +
		`"ref":{"type":"string","description":"The reference after the word recall, ` +
		`such as 123456789012345678:12.1. ID:FROM-TO is a range of messages."},` +
		`"query":{"type":"string","description":"To search all earlier turns: a few words, or the number of a call ` +
		`such as #14. Then ref is the one under Archive."},` +
		`"offset":{"type":"integer","description":"Characters to skip."},` +
		`"limit":{"type":"integer","description":"The most characters to return; 20000 by default."}},` +
		`"required":["ref"]}`
)

// RecallTool returns the tool's definition for a format: "chat", "anthropic", "responses", "gemini" or "converse".
// Gemini's is an entry for "tools", with one function declaration.
func RecallTool(format string) (json.RawMessage, error) {
	tool, err := transcript.Format(format).DeclareTool(RecallToolName, recallDescription, rawjson.Value(recallSchema))
	if err != nil {
		return nil, invalid(err)
	}
	return json.RawMessage(tool), nil
}

// HandleRecall answers the model's call of the recall tool, a page at a time.
func (c *Client) HandleRecall(ctx context.Context, arguments []byte) (string, error) {
	var call queue.RecallCall
	if err := json.Unmarshal(arguments, &call); err != nil {
		return "", invalid(fmt.Errorf("the arguments must be {ref, query, offset, limit}: %w", err))
	}
	page, more, err := c.conn.Archive(c.tenant).Recall(ctx, call)
	if more > 0 {
		next := int(call.Offset) + utf8.RuneCountInString(page)
		page += fmt.Sprintf("\n[%d more characters; call again with offset %d]", more, next)
	}
	return page, err
}
