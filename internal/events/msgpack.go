package events

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// The msgpack decoder trusts declared lengths and recurses without limit: a few
// bytes can make it exhaust memory or the stack, and neither can be recovered
// from. So this file checks a body's lengths and depth before the decoder sees it.

const maxMsgpackDepth = 32

// head describes the first bytes of a msgpack value.
type head struct {
	size     int // of the head itself
	payload  int // bytes that follow it
	children int // values that follow it
}

func splitMsgpack(body []byte) ([]field, error) {
	if len(body) == 0 {
		return nil, errors.New("its body is empty")
	}
	if code := body[0]; !msgpcode.IsFixedMap(code) && code != msgpcode.Map16 && code != msgpcode.Map32 {
		return nil, errors.New("it is not a msgpack map; for JSON, set the header Content-Type: application/json")
	}
	top, err := readHead(body, 0)
	if err != nil {
		return nil, err
	}
	if top.children > 2*maxFields {
		return nil, errTooManyFields
	}
	fields := make([]field, 0, top.children/2)
	at := top.size
	for range top.children / 2 {
		start := at
		value, err := skipMsgpack(body, start, 1)
		if err != nil {
			return nil, err
		}
		at, err = skipMsgpack(body, value, 1)
		if err != nil {
			return nil, err
		}
		name, err := unwrapMsgpack(body[start:value])
		if err != nil {
			return nil, fmt.Errorf("the key at byte %d is not a string", start)
		}
		entry := body[start:at]
		alone := func() []byte { return append([]byte{msgpcode.FixedMapLow | 1}, entry...) }
		fields = append(fields, field{string(name), body[value:at], alone})
	}
	if at != len(body) {
		return nil, fmt.Errorf("more bytes follow its end at byte %d", at)
	}
	return fields, nil
}

func skipMsgpack(body []byte, at, depth int) (int, error) {
	if depth > maxMsgpackDepth {
		return 0, fmt.Errorf("it is nested deeper than %d levels at byte %d", maxMsgpackDepth, at)
	}
	h, err := readHead(body, at)
	at += h.size + h.payload
	for i := 0; i < h.children && err == nil; i++ {
		at, err = skipMsgpack(body, at, depth+1)
	}
	return at, err
}

// readHead fails unless all that the value declares can fit in the bytes that remain.
func readHead(body []byte, at int) (head, error) {
	if at >= len(body) {
		return head{}, fmt.Errorf("it is cut off at byte %d", at)
	}
	if body[at] == 0xC1 {
		return head{}, fmt.Errorf("byte %d is not msgpack", at)
	}
	h, lengthBytes, valuesPerItem := layoutOf(body[at])
	remaining := len(body) - at - 1 - lengthBytes
	var length int64
	for _, b := range body[at+1 : min(len(body), at+1+lengthBytes)] {
		length = length<<8 | int64(b)
	}
	if int64(h.payload+h.children)+length*int64(max(1, valuesPerItem)) > int64(remaining) {
		return head{}, fmt.Errorf("it is cut off: the value at byte %d declares more than the body holds", at)
	}
	h.size = 1 + lengthBytes
	if valuesPerItem == 0 {
		h.payload += int(length)
	}
	h.children += int(length) * valuesPerItem
	return h, nil
}

// layoutOf says what a value's first byte implies: what is fixed, how many bytes
// of length follow, and whether that length counts bytes (0), values (1) or pairs (2).
func layoutOf(code byte) (fixed head, lengthBytes, valuesPerItem int) {
	within := func(first, last byte) bool { return first <= code && code <= last }
	switch {
	case msgpcode.IsFixedMap(code):
		return head{children: 2 * int(code&msgpcode.FixedMapMask)}, 0, 0
	case msgpcode.IsFixedArray(code):
		return head{children: int(code & msgpcode.FixedArrayMask)}, 0, 0
	case msgpcode.IsFixedString(code):
		return head{payload: int(code & msgpcode.FixedStrMask)}, 0, 0
	case within(msgpcode.Bin8, msgpcode.Bin32):
		return head{}, 1 << (code - msgpcode.Bin8), 0
	case within(msgpcode.Str8, msgpcode.Str32):
		return head{}, 1 << (code - msgpcode.Str8), 0
	case within(msgpcode.Ext8, msgpcode.Ext32):
		return head{payload: 1}, 1 << (code - msgpcode.Ext8), 0
	case within(msgpcode.FixExt1, msgpcode.FixExt16):
		return head{payload: 1 + 1<<(code-msgpcode.FixExt1)}, 0, 0
	case within(msgpcode.Float, msgpcode.Int64):
		return head{payload: 1 << (code & 3)}, 0, 0
	case within(msgpcode.Array16, msgpcode.Array32):
		return head{}, 2 << (code - msgpcode.Array16), 1
	case within(msgpcode.Map16, msgpcode.Map32):
		return head{}, 2 << (code - msgpcode.Map16), 2
	}
	return head{}, 0, 0
}

func unwrapMsgpack(value []byte) ([]byte, error) {
	if value[0] == msgpcode.Nil {
		return nil, nil
	}
	if !msgpcode.IsString(value[0]) && !msgpcode.IsBin(value[0]) {
		return nil, errors.New("it must be JSON text, as a msgpack string or binary")
	}
	h, err := readHead(value, 0)
	return value[h.size:], err
}

func unmarshalMsgpack(data []byte, into any) error {
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(bytes.NewReader(data))
	decoder.SetCustomStructTag("json")
	return decoder.Decode(into)
}
