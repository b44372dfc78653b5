package llm

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strconv"

	"github.com/compactd/compactd/internal/rawjson"
)

// Events returns the payload of each whole event in a response. A response that is
// plain JSON is one event. It goes by the bytes, since some servers send no Content-Type.
func Events(response []byte) []rawjson.Value {
	// Gemini streams a JSON array, unless it is asked for events.
	if value := rawjson.First(bytes.TrimLeft(response, "[ \t\r\n")); value.IsObject() {
		return []rawjson.Value{value}
	}
	var events []rawjson.Value
	for line := range bytes.Lines(response) {
		field, data, _ := bytes.Cut(line, []byte(":"))
		if !bytes.HasSuffix(line, []byte("\n")) && rawjson.Check(data) != nil {
			break // the rest of the line has not arrived
		}
		switch string(field) {
		case "data":
			events = append(events, jsonOrText(data))
		case "error": // llama.cpp
			events = append(events, rawjson.Value(`{}`).With("error", jsonOrText(data)))
		}
	}
	return events
}

func jsonOrText(data []byte) rawjson.Value {
	if rawjson.Check(data) != nil {
		return rawjson.Quote(string(bytes.TrimSpace(data)))
	}
	return rawjson.Trim(data)
}

// FailureIn returns the error that an event reports, or nil, and the HTTP status that it stands for.
func FailureIn(event rawjson.Value) (status int, failure rawjson.Value) {
	switch inResponse := event.Get("response").Get("error"); {
	case !event.Get("error").IsBlank():
		failure = event.Get("error")
	case !inResponse.IsBlank():
		failure = inResponse
	case event.Get("type").Is(`"error"`), event.Get("object").Is(`"error"`):
		failure = event
	default:
		return http.StatusOK, nil
	}
	code, err := strconv.Atoi(cmp.Or(failure.Get("code").Scalar(), failure.Get("status").Scalar()))
	switch {
	case err == nil && code >= 400 && code < 600:
		return code, failure
	case rateLimited.Match(failure):
		return http.StatusTooManyRequests, failure
	case invalidRequest.Match(failure):
		return http.StatusBadRequest, failure
	}
	return http.StatusOK, failure
}

// The names that errors have in place of a status.
var (
	rateLimited    = regexp.MustCompile(`(?i)rate.?limit|throttl`)
	invalidRequest = regexp.MustCompile(`(?i)invalid_(?:request|argument|prompt|parameter)|bad.?request`)
)
