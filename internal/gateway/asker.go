package gateway

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httputil"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/llm"
)

// Who writes summaries; see [Config.Summarizer].
const (
	SummarizerAuto  = "auto"
	SummarizerAgent = "agent"
	SummarizerFleet = "fleet"
	SummarizerNone  = "none"
)

const (
	// askTimeout bounds one request for a summary, and so how long its credential is held.
	askTimeout = 5 * time.Minute
	// mostReplyBytes allows for a stream, which wraps each few letters in an event.
	mostReplyBytes = 16 << 20
)

// asker asks the agent's own provider for a summary, as the agent would. It holds the agent's credential.
type asker struct {
	gateway *Gateway
	route   provider.Route
	// template is the agent's request as it goes upstream, with no body.
	template *http.Request
	// wrap puts a prompt into whatever the agent wraps its own in.
	wrap func([]byte) []byte
}

// headersOfOneRequest must not be repeated on another. With the same key, a provider would repeat its answer.
var headersOfOneRequest = []string{
	"Content-Encoding", "Content-Length", "Accept-Encoding", "Connection", "Keep-Alive", "Proxy-Authorization", "Te",
	"Upgrade", "Idempotency-Key", "X-Idempotency-Key", "X-Client-Request-Id",
}

func (v visit) newAsker(wrap func([]byte) []byte) *asker {
	template := v.r.Clone(context.Background())
	template.RequestURI = ""
	template.Body = nil
	v.rewrite(&httputil.ProxyRequest{In: v.r, Out: template})
	for _, name := range headersOfOneRequest {
		template.Header.Del(name)
	}
	template.Header.Set(headerPurpose, "summary")
	return &asker{gateway: v.Gateway, route: v.route, template: template, wrap: wrap}
}

// ask asks for a summary of so many tokens, and tries once more if that could help.
// If the provider rejects the body, that try is with the shorter one, which may be nil.
func (a *asker) ask(
	ctx context.Context, body []byte, shorter func() []byte, tokens int,
) (summary string, cost sessions.Summaries, failure *events.Failure) {
	const pause = time.Second
	try := func() error {
		var reply provider.Reply
		reply, failure = a.send(ctx, a.wrap(a.route.ForSummary(body, tokens)))
		cost.Input = cost.Input.Plus(reply.Usage, 1)
		cost.Output += reply.OutputTokens
		if failure == nil {
			summary, failure = llm.Accept(reply.Output)
		}
		switch {
		case failure == nil:
			return nil
		case failure.Code == events.LLMUnavailable, failure.Code == events.LLMBadOutput && !reply.CallsTool:
			return failure
		case failure.Code == events.LLMRejected:
			if body = shorter(); body != nil {
				return failure
			}
		}
		return backoff.Permanent(failure)
	}
	// The last try has left its failure.
	_ = backoff.Retry(try, backoff.WithContext(backoff.WithMaxRetries(backoff.NewConstantBackOff(pause), 1), ctx))
	return summary, cost, failure
}

// send never quotes the provider's error, which may echo the prompt.
func (a *asker) send(ctx context.Context, body []byte) (provider.Reply, *events.Failure) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	response, err := a.gateway.callUpstream(withBody(a.template.WithContext(ctx), body))
	if err != nil {
		return provider.Reply{}, unanswered(ctx)
	}
	defer response.Body.Close()
	whole, err := io.ReadAll(io.LimitReader(response.Body, mostReplyBytes))
	reply := a.route.ReadReply(provider.Readable(response, whole))
	status := response.StatusCode
	if status == http.StatusOK {
		status = cmp.Or(reply.FailedWith, status)
	}
	switch {
	case status == http.StatusTooManyRequests:
		// Another try would take from the limit that the agent's own next request needs.
		return reply, events.Fail(events.LLMRateLimited, "the provider's rate limit was reached")
	case status >= http.StatusInternalServerError:
		return reply, events.Fail(events.LLMUnavailable, "the provider failed (HTTP %d)", status)
	case status != http.StatusOK:
		return reply, events.Fail(events.LLMRejected, "the provider refused the request (HTTP %d)", status)
	case err != nil, reply.Finish == "":
		return reply, unanswered(ctx)
	}
	return reply, nil
}

func unanswered(ctx context.Context) *events.Failure {
	if ctx.Err() != nil {
		return events.Fail(events.DeadlinePassed, "the provider's answer did not come in time")
	}
	return events.Fail(events.LLMUnavailable, "the provider's answer broke off")
}
