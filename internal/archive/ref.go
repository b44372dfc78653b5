// Package archive makes compactions reversible.
//
// A compaction's whole input is stored under an id made from its bytes, so a
// reference needs only a message's number and stays valid in every release. A
// small restore point records which messages of the output stand for that input.
package archive

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// Errors that callers tell apart.
var (
	ErrBadRef  = errors.New("not a valid reference")
	ErrExpired = errors.New("it is not in the archive: " +
		"it has expired, or was archived on another server or for another tenant")
	ErrNotArchived = errors.New("the transcript has no restore point: " +
		"its last compaction, if it had one, did not ask for an archive")
	ErrEdited = errors.New("the compacted messages have been edited since, " +
		"so they no longer stand for the archived ones")
)

// ID names stored data by its content. It is decimal because digits take the fewest tokens.
func ID(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%018d", binary.BigEndian.Uint64(sum[:])%1e18)
}

// Ref refers to archived messages, which count from 1: "ID:12-15" to a range,
// "ID:12" to one, and "ID:12.1" to the first result in it.
type Ref struct {
	ID               string
	From, To, Result int
}

func (r Ref) String() string {
	switch message := r.ID + ":" + strconv.Itoa(r.From); {
	case r.Result > 0:
		return message + "." + strconv.Itoa(r.Result)
	case r.To > r.From:
		return message + "-" + strconv.Itoa(r.To)
	default:
		return message
	}
}

var refPattern = regexp.MustCompile(`^\s*(?:recall )?(\d{18}):([1-9]\d{0,8})(?:-([1-9]\d{0,8})|\.([1-9]\d{0,8}))?\s*$`)

// ParseRef reads a reference as a stub gives it.
func ParseRef(text string) (Ref, error) {
	match := refPattern.FindStringSubmatch(text)
	if match == nil {
		return Ref{}, fmt.Errorf("%.60q is %w; one looks like 123456789012345678:12.1 or 123456789012345678:12-15",
			text, ErrBadRef)
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // zero for a part that is absent
		return n
	}
	r := Ref{ID: match[1], From: number(match[2]), To: number(cmp.Or(match[3], match[2])), Result: number(match[4])}
	if r.To < r.From {
		return Ref{}, fmt.Errorf("%q is %w: its range runs backwards", text, ErrBadRef)
	}
	return r, nil
}
