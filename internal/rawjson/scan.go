package rawjson

import (
	"encoding/binary"
	"math/bits"
)

// Each scan function takes the offset at which something starts, and returns its end, or invalid.
//
// jsontext would do the same, but it reads strings a byte at a time, and a transcript is nearly all
// strings: it would take a sixth of the whole pre-pass. It still explains what these functions refuse,
// and a fuzz test holds them to encoding/json.
const invalid = -1

// byteAt returns 0, which is valid nowhere, for an offset outside v.
func (v Value) byteAt(at int) byte {
	if uint(at) < uint(len(v)) {
		return v[at]
	}
	return 0
}

func (v Value) scanSpace(at int) int {
	for c := v.byteAt(at); c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = v.byteAt(at) {
		at++
	}
	return at
}

// scanValue scans a value that stands inside so many objects and arrays.
func (v Value) scanValue(at, depth int) int {
	switch c := v.byteAt(at); {
	case c == '"':
		return v.scanString(at)
	case c == '{' && depth < MaxDepth:
		return v.scanObject(at, func(_ Value, at int) int { return v.scanValue(at, depth+1) })
	case c == '[' && depth < MaxDepth:
		return v.scanList(at, ']', func(at int) int { return v.scanValue(at, depth+1) })
	}
	for _, literal := range [...]string{"null", "true", "false"} {
		if end := at + len(literal); end <= len(v) && v[at:end].Is(literal) {
			return end
		}
	}
	return v.scanNumber(at)
}

func (v Value) scanList(at int, closing byte, scanItem func(at int) int) int {
	if at = v.scanSpace(at + 1); v.byteAt(at) == closing {
		return at + 1
	}
	for {
		switch at = v.scanSpace(scanItem(at)); v.byteAt(at) {
		case ',':
			at = v.scanSpace(at + 1)
		case closing:
			return at + 1
		default:
			return invalid
		}
	}
}

func (v Value) scanObject(at int, scanMember func(name Value, at int) int) int {
	return v.scanList(at, '}', func(at int) int {
		if v.byteAt(at) != '"' {
			return invalid
		}
		end := v.scanString(at)
		colon := v.scanSpace(end)
		if v.byteAt(colon) != ':' {
			return invalid
		}
		return scanMember(v[at:end], v.scanSpace(colon+1))
	})
}

func (v Value) scanString(at int) int {
	for at++; ; {
		for ; at+8 <= len(v); at += 8 {
			word := binary.LittleEndian.Uint64(v[at : at+8])
			if found := bytesEqual(word, '"') | bytesEqual(word, '\\') | bytesBelow(word, ' '); found != 0 {
				at += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch c := v.byteAt(at); {
		case c == '\\' && escaped[v.byteAt(at+1)] != 0:
			at += len(`\n`)
		case c == '"':
			return at + 1
		case c >= ' ' && c != '\\':
			at++
		default:
			if _, ok := codeUnit(v[at:]); !ok {
				return invalid
			}
			at += len(`\uXXXX`)
		}
	}
}

// bytesBelow returns zero if none of eight bytes is below the limit. Otherwise its lowest set bit is in the first that is.
func bytesBelow(word uint64, limit byte) uint64 {
	return (word - eachByte*uint64(limit)) &^ word & (eachByte << 7)
}

func bytesEqual(word uint64, c byte) uint64 { return bytesBelow(word^eachByte*uint64(c), 1) }

const eachByte = 0x0101010101010101

func (v Value) scanNumber(at int) int {
	if v.byteAt(at) == '-' {
		at++
	}
	if v.byteAt(at) == '0' {
		at++
	} else {
		at = v.scanDigits(at)
	}
	if v.byteAt(at) == '.' {
		at = v.scanDigits(at + 1)
	}
	if c := v.byteAt(at); c != 'e' && c != 'E' {
		return at
	}
	if c := v.byteAt(at + 1); c == '+' || c == '-' {
		at++
	}
	return v.scanDigits(at + 1)
}

func (v Value) scanDigits(at int) int {
	end := invalid
	for ; '0' <= v.byteAt(at) && v.byteAt(at) <= '9'; at++ {
		end = at + 1
	}
	return end
}
