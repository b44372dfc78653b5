package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
)

// defaultDeadline is how long a caller of /v1/compact waits for a summary, unless its event has a deadline.
const defaultDeadline = 5 * time.Minute

// serveCompact answers the protocol's JSON event with its JSON result, for callers that keep their own history.
func (v visit) serveCompact() {
	if v.r.Method != http.MethodPost {
		v.w.Header().Set("Allow", http.MethodPost)
		writeFailure(v.w, http.StatusMethodNotAllowed, errors.New("send the event with POST"))
		return
	}
	body, err := v.readBody(min(v.config.MaxBodyBytes, events.MaxBodyBytes))
	defer body.release()
	switch {
	case errors.Is(err, errTooLarge):
		v.discardBody()
		writeFailure(v.w, http.StatusRequestEntityTooLarge, errors.New(v.tooLarge()))
		return
	case err != nil:
		v.discardBody()
		writeFailure(v.w, refusalOfBody(err).status, err)
		return
	case body.plain == nil:
		const mistake = "the body cannot be read as its Content-Encoding %.32q; send it plain, or as whole gzip or zstd"
		writeFailure(v.w, http.StatusBadRequest, fmt.Errorf(mistake, v.r.Header.Get("Content-Encoding")))
		return
	}
	event, err := events.JSON.DecodeRequest(body.plain)
	if err == nil {
		err = event.Validate()
	}
	if err != nil {
		writeFailure(v.w, http.StatusBadRequest, err)
		return
	}

	result, err := v.compactForCaller(v.r.Context(), v.caller.tenant, event)
	if err != nil {
		writeFailure(v.w, http.StatusServiceUnavailable, events.AsFailure(err, events.DeadlinePassed))
		return
	}
	status := http.StatusOK
	if rawjson.Value(result).Get("status").Text() == events.Failed {
		status = http.StatusUnprocessableEntity
	}
	writeJSON(v.w, status, result)
}

// compactForCaller returns the encoded result. If the fleet gives none, the pre-pass runs here.
func (g *Gateway) compactForCaller(ctx context.Context, tenant string, event *events.Request) ([]byte, error) {
	if result := g.askFleet(ctx, tenant, event); result != nil {
		encoded, err := json.Marshal(result)
		if err != nil {
			return nil, err
		}
		answer := rawjson.Value(encoded).With("version", rawjson.Value(strconv.Itoa(events.Version)))
		if result.Transcript != nil {
			answer = answer.With("transcript", rawjson.Trim(result.Transcript))
		}
		return answer, nil
	}
	inputHash := event.InputHash()
	result, err := g.fleet.compactHere(ctx, event)
	if err != nil {
		return nil, err
	}
	result.InputDigest = inputHash
	return events.JSON.EncodeResult(result)
}

func (g *Gateway) askFleet(ctx context.Context, tenant string, event *events.Request) *client.Result {
	// A worker answers within this time of a deadline, with the best that it has.
	const grace = 3 * time.Second
	c, err := g.fleet.clientOf(tenant)
	if err != nil {
		return nil
	}
	request := requestOf(event)
	if request.Deadline.IsZero() {
		request.Deadline = time.Now().Add(defaultDeadline)
	}
	ctx, cancel := context.WithTimeout(ctx, max(0, time.Until(request.Deadline))+grace)
	defer cancel()
	result, err := c.Compact(ctx, request)
	if result == nil {
		g.fleet.logFailure(ctx, "no result came from the fleet", err)
	}
	return result
}

func requestOf(event *events.Request) client.Request {
	request := client.Request{
		Transcript: event.Transcript, Threshold: event.Threshold, Target: event.Target, Format: event.Format,
		ReportedTokens: event.ReportedTokens, OverheadTokens: event.OverheadTokens,
		Attempt: event.Attempt, Deadline: event.Deadline.Get(),
		SessionID: event.SessionID, AgentID: event.AgentID, BatchID: event.BatchID,
		Options: client.Options(event.Options), Summary: event.Summary,
	}
	if event.Todos != nil {
		request.Todos = make([]client.Todo, len(event.Todos))
	}
	for i, todo := range event.Todos {
		request.Todos[i] = client.Todo{ID: string(todo.ID), Content: todo.Content, Status: todo.Status}
	}
	return request
}

// writeFailure answers with a failed result, so that a caller has only one form to read.
func writeFailure(w http.ResponseWriter, status int, err error) {
	result := events.NewResult().Explain(events.Failed, events.AsFailure(err, events.InvalidEvent))
	encoded, _ := events.JSON.EncodeResult(result) // a result with no transcript always encodes
	inviteRetry(w, status)
	writeJSON(w, status, encoded)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // it fails only if the caller has left
}
