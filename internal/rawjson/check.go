package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply JSON may nest. It is the limit of the jsontext package.
const MaxDepth = 10_000

// lenient allows what agents really write: lone surrogates from cut strings, and repeated names.
func lenient() []jsontext.Options {
	return []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
}

// SyntaxError says where and why data is not JSON. It quotes none of the data's text.
type SyntaxError struct {
	Line, Column int
	// CutOff is true when the data is valid as far as it goes.
	CutOff bool
	Cause  string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// Check returns a [*SyntaxError] unless data is exactly one JSON value.
func Check(data []byte) error {
	if !jsontext.Value(Trim(data)).IsValid(lenient()...) {
		return diagnose(data)
	}
	return nil
}

// First returns the JSON value that data starts with, or nil if it starts with none.
func First(data []byte) Value {
	value, err := newDecoder(data).ReadValue()
	if err != nil {
		return nil
	}
	return Value(value)
}

// diagnose says what is wrong with data that is not one JSON value.
func diagnose(data []byte) *SyntaxError {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	decoder := newDecoder(data)
	_, err := decoder.ReadValue()
	switch syntax, ok := errors.AsType[*jsontext.SyntacticError](err); {
	case err == nil:
		rest := bytes.TrimLeft(data[decoder.InputOffset():], space)
		return syntaxErrorAt(data, len(data)-len(rest), "more text follows the end of the JSON value")
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		cut := syntaxErrorAt(data, len(data), "the JSON is cut off: it ends in the middle of a value")
		cut.CutOff = true
		return cut
	case strings.Contains(syntax.Err.Error(), "max depth"):
		cause := fmt.Sprintf("the JSON is nested deeper than the limit of %d levels", MaxDepth)
		return syntaxErrorAt(data, int(syntax.ByteOffset), cause)
	default:
		return syntaxErrorAt(data, int(syntax.ByteOffset), "invalid JSON: "+syntax.Err.Error())
	}
}

func syntaxErrorAt(data []byte, offset int, cause string) *SyntaxError {
	before := data[:min(offset, len(data))]
	return &SyntaxError{
		Line:   bytes.Count(before, []byte{'\n'}) + 1,
		Column: len(before) - bytes.LastIndexByte(before, '\n'),
		Cause:  cause,
	}
}
