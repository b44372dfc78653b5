package queue

import (
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/tracing"
)

// Headers that describe a body.
const (
	HeaderContentType = "Content-Type"
	HeaderEncoding    = "Compactd-Encoding"
	HeaderSize        = "Compactd-Size"
	HeaderBlob        = "Compactd-Blob"
	HeaderChunks      = "Compactd-Chunks"
	HeaderChecksum    = "Compactd-Checksum"
	// HeaderAccept set to "identity" asks for a result that is not compressed.
	// Set to "zstd", it allows one that is compressed even if it would fit in a message.
	HeaderAccept = "Compactd-Accept-Encoding"
	// HeaderOmitUnchanged set to "true" says that the sender keeps its transcript, so a result need not repeat it.
	// A copy of the event does not have it: the result of a redrive is collected by someone else.
	HeaderOmitUnchanged = "Compactd-Omit-Unchanged"
)

// Headers that repeat a body's fields, so that they can be read without decoding it.
const (
	HeaderDigest    = "Compactd-Digest"
	HeaderAttempt   = "Compactd-Attempt"
	HeaderStatus    = "Compactd-Status"
	HeaderRetryable = "Compactd-Retryable"
	HeaderReason    = "Compactd-Reason"
)

// maxHeaderBytes is above any value that the protocol has. A longer header counts as absent.
const maxHeaderBytes = 512

// header reads a header in any letter case.
func header(h nats.Header, name string) string {
	if value := tracing.Carrier(h).Get(name); len(value) <= maxHeaderBytes {
		return value
	}
	return ""
}

// CodecOf returns the encoding of a message's body.
func CodecOf(h nats.Header) events.Codec { return events.CodecFor(header(h, HeaderContentType)) }

// OmitsUnchanged reports whether this event's result should leave out a transcript that is the event's own.
func (m *Message) OmitsUnchanged() bool { return header(m.Header, HeaderOmitUnchanged) == "true" }

// Stamp says which attempt at which input a message belongs to.
type Stamp struct {
	// InputHash is [events.Request.InputHash], or empty when it is not known.
	InputHash string
	Attempt   int
}

// StampOf reads a message's stamp.
func StampOf(h nats.Header) Stamp {
	attempt, _ := strconv.Atoi(header(h, HeaderAttempt)) // absent means the first
	return Stamp{InputHash: header(h, HeaderDigest), Attempt: min(max(1, attempt), events.MaxTokens)}
}

// Write puts the stamp on a message.
func (s Stamp) Write(h nats.Header) {
	h.Set(HeaderAttempt, strconv.Itoa(s.Attempt))
	if s.InputHash != "" {
		h.Set(HeaderDigest, s.InputHash)
	}
}

// Conflicts reports whether the stamps are known to be of different inputs.
func (s Stamp) Conflicts(other Stamp) bool {
	return s.InputHash != "" && other.InputHash != "" && s.InputHash != other.InputHash
}

// covers reports whether a queued event with this stamp does the other's work too.
func (s Stamp) covers(other Stamp) bool {
	return s.Attempt >= other.Attempt && !s.Conflicts(other)
}

// IsFinalFor reports whether this stored result stands, so that the attempt need not run. Only
// a higher attempt at the same input replaces a result, and only a retryable one.
func (m *Message) IsFinalFor(attempt Stamp) bool {
	stored := StampOf(m.Header)
	retryable := header(m.Header, HeaderRetryable) == "true"
	return !retryable || stored.Attempt >= attempt.Attempt || stored.Conflicts(attempt)
}

// copyOf returns a message for another subject with the same body. Headers are
// copied by name, because the server would obey its own (a TTL, an expected sequence) a second time.
func copyOf(m *Message, subject string) *nats.Msg {
	msg := &nats.Msg{Subject: subject, Header: nats.Header{}, Data: m.Data}
	for _, name := range []string{
		HeaderContentType, HeaderEncoding, HeaderSize, HeaderBlob, HeaderChunks, HeaderChecksum, HeaderAccept,
		"traceparent", "tracestate",
	} {
		if value := header(m.Header, name); value != "" {
			msg.Header.Set(name, value)
		}
	}
	return msg
}
