package provider

import (
	"encoding/json"
	"net/http"
)

type object = map[string]any

// WriteError answers in the form of the provider's own errors, which the agent knows how to show.
func (p *Provider) WriteError(w http.ResponseWriter, status int, message string) {
	p.writeError(w, status, "compactd gateway: "+message, "")
}

// WriteOverflow answers as the provider does when a prompt is too long, so that the agent's own recovery runs.
func (p *Provider) WriteOverflow(w http.ResponseWriter, cause string) {
	p.writeError(w, http.StatusBadRequest, p.tooLong+" (compactd gateway: "+cause+")", "context_length_exceeded")
}

func (p *Provider) writeError(w http.ResponseWriter, status int, message, code string) {
	w.Header().Set("Content-Type", "application/json")
	if p.errorHeader != nil {
		p.errorHeader(w.Header(), status)
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(p.errorBody(status, message, code)) // it fails only if the agent has left
}

func errorType(status int) string {
	if status >= http.StatusInternalServerError {
		return "api_error"
	}
	return "invalid_request_error"
}
