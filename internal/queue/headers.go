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
	HeaderAccept = "Compactd-Accept-Encoding"
)

// Headers that repeat a body's fields, so that they can be read without decoding it.
const (
	HeaderDigest    = "Compactd-Digest"
	HeaderAttempt   = "Compactd-Attempt"
	HeaderStatus    = "Compactd-Status"
	HeaderRetryable = "Compactd-Retryable"
	HeaderReason    = "Compactd-Reason"
)

// maxHeaderBytes is above any value that the protocol has.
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

// Stamp says which attempt at which input a message belongs to.
type Stamp struct {
	// Digest is empty when it is not known.
	Digest  string
	Attempt int
}

// StampOf reads a message's stamp.
func StampOf(h nats.Header) Stamp {
	attempt, _ := strconv.Atoi(header(h, HeaderAttempt)) // absent means the first
	return Stamp{Digest: header(h, HeaderDigest), Attempt: min(max(1, attempt), events.MaxTokens)}
}

// Write puts the stamp on a message.
func (s Stamp) Write(h nats.Header) {
	h.Set(HeaderAttempt, strconv.Itoa(s.Attempt))
	if s.Digest != "" {
		h.Set(HeaderDigest, s.Digest)
	}
}

// Conflicts reports whether the stamps are known to be of different inputs.
func (s Stamp) Conflicts(other Stamp) bool {
	return s.Digest != "" && other.Digest != "" && s.Digest != other.Digest
}

// Settles reports whether a stored result is the last word for an attempt. Only
// a higher attempt at the same input replaces a result, and only a retryable one.
func (m *Message) Settles(attempt Stamp) bool {
	stored := StampOf(m.Header)
	return header(m.Header, HeaderRetryable) != "true" || stored.Attempt >= attempt.Attempt || stored.Conflicts(attempt)
}

// copyOf returns a message for another subject with the same body. Headers are
// copied by name, because those of NATS itself would act again.
func copyOf(m *Message, subject string) *nats.Msg {
	msg := &nats.Msg{Subject: subject, Header: nats.Header{}, Data: m.Data}
	for _, name := range []string{
		HeaderContentType, HeaderEncoding, HeaderSize, HeaderBlob, HeaderChunks, HeaderChecksum, HeaderAccept, "traceparent", "tracestate",
	} {
		if value := header(m.Header, name); value != "" {
			msg.Header.Set(name, value)
		}
	}
	return msg
}
