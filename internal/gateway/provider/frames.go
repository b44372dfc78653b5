package provider

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"github.com/compactd/compactd/internal/rawjson"
)

// Bedrock streams binary frames. They are relayed as they are, and read as the text events that they stand for.

func isFramed(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "application/vnd.amazon.eventstream")
}

// unframe returns the events of the whole frames at the start of a stream, and the bytes that remain.
func unframe(stream []byte) (events, rest []byte) {
	const lengthBytes = 4
	decoder := eventstream.NewDecoder()
	for len(stream) >= lengthBytes && int64(binary.BigEndian.Uint32(stream)) <= int64(len(stream)) {
		reader := bytes.NewReader(stream)
		message, err := decoder.Decode(reader, nil)
		if err != nil {
			return events, nil // nothing after a damaged frame can be found
		}
		events = append(eventOf(message).AppendCompact(append(events, "data: "...)), '\n')
		stream = stream[len(stream)-reader.Len():]
	}
	return events, stream
}

// exceptionStatuses are those that an exception would have had before the stream began. Any other is an outage.
var exceptionStatuses = map[string]string{"validationexception": "400", "throttlingexception": "429"}

func eventOf(message eventstream.Message) rawjson.Value {
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	payload := rawjson.Trim(message.Payload)
	if rawjson.Check(payload) != nil || !payload.IsObject() {
		payload = rawjson.Value("{}")
	}
	switch {
	case header(":message-type") != "event":
		status := cmp.Or(exceptionStatuses[strings.ToLower(header(":exception-type"))], "503")
		return rawjson.Value("{}").With("error", payload.With("code", rawjson.Value(status)))
	case header(":event-type") == "chunk":
		// InvokeModel wraps each of the model's own events.
		inner, err := base64.StdEncoding.DecodeString(payload.Get("bytes").Text())
		if err == nil && rawjson.Check(inner) == nil {
			return rawjson.Trim(inner)
		}
	}
	return payload.With("type", rawjson.Quote(strings.ToLower(header(":event-type"))))
}

// Readable returns as much of the start of a response as can be read as JSON or as text events.
func Readable(response *http.Response, start []byte) []byte {
	start = plainStart(response.Header.Get("Content-Encoding"), start)
	if isFramed(response) {
		start, _ = unframe(start)
	}
	return start
}
