package events

import (
	"errors"
	"fmt"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/compactd/compactd/internal/rawjson"
)

// Time travels as RFC 3339 text in both encodings, which every language can read.
type Time struct{ time.Time }

// At returns t for the wire, or nil for the zero time.
func At(t time.Time) *Time {
	if t.IsZero() {
		return nil
	}
	return &Time{t.UTC()}
}

// Get returns the time, or the zero time if there is none.
func (t *Time) Get() time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.Time
}

// EncodeMsgpack implements [msgpack.CustomEncoder].
func (t *Time) EncodeMsgpack(encoder *msgpack.Encoder) error {
	return encoder.EncodeString(t.Format(time.RFC3339Nano))
}

// DecodeMsgpack reads RFC 3339 text or msgpack's own timestamp.
func (t *Time) DecodeMsgpack(decoder *msgpack.Decoder) (err error) {
	t.Time, err = decoder.DecodeTime()
	return err
}

// TodoID is text, but agents also send numbers.
type TodoID string

var errTodoID = errors.New("a todo's id must be text or a number")

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (id *TodoID) UnmarshalJSON(data []byte) error {
	value := rawjson.Value(data)
	if value.IsArray() || value.IsObject() {
		return errTodoID
	}
	*id = TodoID(value.Scalar())
	return nil
}

// DecodeMsgpack implements [msgpack.CustomDecoder].
func (id *TodoID) DecodeMsgpack(decoder *msgpack.Decoder) error {
	value, err := decoder.DecodeInterfaceLoose()
	switch value.(type) {
	case string, int64, uint64, float64:
		*id = TodoID(fmt.Sprint(value))
	case nil:
	default:
		return errTodoID
	}
	return err
}
