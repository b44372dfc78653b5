package provider

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// ErrUnknownEncoding means that a body is compressed in a way that the gateway cannot read.
var ErrUnknownEncoding = errors.New("the content encoding is not known")

// IsPlain reports whether a Content-Encoding leaves a body as it is.
func IsPlain(encoding string) bool { return encoding == "" || strings.EqualFold(encoding, "identity") }

// Decompress reads a body that has a Content-Encoding.
func Decompress(encoding string, body []byte) (io.ReadCloser, error) {
	switch strings.ToLower(encoding) {
	case "gzip":
		return gzip.NewReader(bytes.NewReader(body))
	case "zstd":
		const largestWindow = 16 << 20 // twice what HTTP allows
		decoder, err := zstd.NewReader(bytes.NewReader(body),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, ErrUnknownEncoding
}

// ReadableEncodings narrows an Accept-Encoding to those in which the gateway can read a response's usage.
func ReadableEncodings(accepted string) string {
	var readable []string
	for choice := range strings.SplitSeq(accepted, ",") {
		choice = strings.TrimSpace(choice)
		name, _, _ := strings.Cut(strings.ToLower(choice), ";")
		if name == "gzip" || name == "zstd" || name == "identity" {
			readable = append(readable, choice)
		}
	}
	if len(readable) == 0 {
		return "identity"
	}
	return strings.Join(readable, ", ")
}

// plainStart returns as much of a response as can be read, up to a limit. The response may be cut off.
func plainStart(encoding string, body []byte) []byte {
	const limit = 16 << 20
	if IsPlain(encoding) {
		return body
	}
	reader, err := Decompress(encoding, body)
	if err != nil {
		return nil
	}
	defer reader.Close()
	plain, _ := io.ReadAll(io.LimitReader(reader, limit)) // what precedes a break is still of use
	return plain
}
