package provider

import (
	"encoding/json"
	"net/http"
)

// WriteError answers in the form of the vendor's own errors, which the agent knows how to show.
func (v Vendor) WriteError(w http.ResponseWriter, status int, message string) {
	v.writeError(w, status, "compactd gateway: "+message, "")
}

// WriteOverflow answers as the vendor does when a prompt is too long, so that the agent's own recovery runs.
func (v Vendor) WriteOverflow(w http.ResponseWriter, cause string) {
	wording := "Your input exceeds the context window"
	switch v {
	case Anthropic:
		wording = "prompt is too long"
	case Gemini:
		wording = "The input token count exceeds the maximum number of tokens allowed"
	}
	v.writeError(w, http.StatusBadRequest, wording+" (compactd gateway: "+cause+")", "context_length_exceeded")
}

func (v Vendor) writeError(w http.ResponseWriter, status int, message, code string) {
	type object = map[string]any
	kind := "invalid_request_error"
	googleKind := "INVALID_ARGUMENT"
	if status >= http.StatusInternalServerError {
		kind = "api_error"
		googleKind = "UNAVAILABLE"
	}
	body := object{"error": object{"message": message, "type": kind, "code": code}}
	switch v {
	case Anthropic:
		body = object{"type": "error", "error": object{"type": kind, "message": message}}
	case Gemini:
		body = object{"error": object{"code": status, "message": message, "status": googleKind}}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the agent has left
}
