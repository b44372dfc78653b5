package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/compactd/compactd/internal/rawjson"
)

// Codec is an encoding of events and results, named by its Content-Type.
type Codec string

// The two encodings.
const (
	Msgpack Codec = "application/msgpack"
	JSON    Codec = "application/json"
)

// CodecFor returns the codec that a Content-Type header asks for.
func CodecFor(contentType string) Codec {
	mediaType, _, _ := strings.Cut(contentType, ";")
	if strings.EqualFold(strings.TrimSpace(mediaType), string(JSON)) {
		return JSON
	}
	return Msgpack
}

// EncodeRequest returns the event's body.
func (c Codec) EncodeRequest(r *Request) ([]byte, error) { return c.encode(r, r.Transcript) }

// EncodeResult returns the result's body.
func (c Codec) EncodeResult(r *Result) ([]byte, error) { return c.encode(r, r.Transcript) }

// DecodeRequest reads an event without validating it. The transcript points
// into body. Its error is a [*Failure].
func (c Codec) DecodeRequest(body []byte) (*Request, error) {
	var r Request
	var err error
	r.Transcript, err = c.decode(body, &r, &r.Version, MaxFieldBytes)
	if err != nil {
		return nil, AsFailure(fmt.Errorf("the event is unreadable: %w", err), InvalidEvent)
	}
	r.Attempt = max(1, r.Attempt)
	return &r, nil
}

// DecodeResult reads a result. The transcript points into body.
func (c Codec) DecodeResult(body []byte) (*Result, error) {
	var r Result
	var err error
	r.Transcript, err = c.decode(body, &r, &r.Version, MaxBodyBytes)
	if err != nil {
		return nil, fmt.Errorf("the result is unreadable: %w", err)
	}
	return &r, nil
}

func (c Codec) encode(message any, transcript []byte) ([]byte, error) {
	if c == JSON {
		// encoding/json would reformat the transcript, so it is added as it is.
		body, err := json.Marshal(message)
		if err != nil || transcript == nil {
			return body, err
		}
		return rawjson.Value(body).With("transcript", rawjson.Trim(transcript)), nil
	}
	body := bytes.NewBuffer(make([]byte, 0, len(transcript)+2048))
	encoder := msgpack.NewEncoder(body)
	encoder.SetCustomStructTag("json")
	encoder.UseCompactInts(true)
	err := encoder.Encode(message)
	return body.Bytes(), err
}

// field is one top-level entry of a body, still encoded.
type field struct {
	name  string
	value []byte
	// alone is the entry as a map or object of its own.
	alone func() []byte
}

// decode reads field by field, so that an error can name its field and the transcript needs no copy.
func (c Codec) decode(body []byte, into any, version *int, fieldBytes int) (transcript []byte, err error) {
	split := splitMsgpack
	unmarshal := unmarshalMsgpack
	unwrap := unwrapMsgpack
	if c == JSON {
		split = splitJSON
		unmarshal = json.Unmarshal
		unwrap = unwrapJSON
	}
	fields, err := split(body)
	if err != nil {
		return nil, err
	}
	// Another version may give the other fields other types.
	if at := slices.IndexFunc(fields, func(f field) bool { return f.name == "version" }); at >= 0 {
		if unmarshal(fields[at].value, version) != nil {
			return nil, Fail(UnsupportedVersion, `"version" must be the number %d`, Version)
		}
	}
	if *version != Version {
		return nil, unsupported(*version)
	}
	for _, f := range fields {
		if f.name != "transcript" {
			fieldBytes -= len(f.value)
		}
		switch {
		case f.name == "transcript":
			transcript, err = unwrap(f.value)
		case fieldBytes < 0:
			err = fmt.Errorf("the fields beside the transcript exceed %d MiB", MaxFieldBytes>>20)
		case unmarshal(f.alone(), into) != nil:
			err = errors.New("it has the wrong type or form")
		}
		if err != nil {
			return nil, fmt.Errorf("field %.40q: %w", f.name, err)
		}
	}
	return transcript, nil
}

// maxFields is far above what any version will have, and bounds the work of reading unknown keys.
const maxFields = 1024

var errTooManyFields = fmt.Errorf("it has more than %d fields", maxFields)

func splitJSON(body []byte) ([]field, error) {
	if err := rawjson.Check(body); err != nil {
		return nil, err
	}
	object := rawjson.Trim(body)
	if !object.IsObject() {
		return nil, errors.New("it is not a JSON object")
	}
	var fields []field
	for name, value := range object.Members() {
		if len(fields) == maxFields {
			return nil, errTooManyFields
		}
		alone := func() []byte { return rawjson.Value("{}").With(string(name), value) }
		fields = append(fields, field{string(name), value, alone})
	}
	return fields, nil
}

// unwrapJSON takes the transcript as a value, or as a string that holds it.
func unwrapJSON(value []byte) ([]byte, error) {
	switch v := rawjson.Value(value); {
	case v.IsNull():
		return nil, nil
	case v.IsString():
		return v.AppendText(nil), nil
	}
	return value, nil
}
