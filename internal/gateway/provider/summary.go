package provider

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/rawjson"
)

// ForSummary frees a prompt of the settings that would keep a model from answering with a summary
// of so many tokens. It changes nothing else, since most settings are part of what a provider caches.
func (r Route) ForSummary(body []byte, tokens int) []byte {
	// Every model allows as much, and a request above a model's own limit is refused.
	const safeLimit = 8192
	const reasoningAllowance = 2048
	return apiOf(r.Format).forSummary(rawjson.Trim(body), min(2*tokens+reasoningAllowance, safeLimit))
}

// Reply is the answer to a request of the gateway's own.
type Reply struct {
	llm.Output
	Usage        Usage
	OutputTokens int
	// FailedWith is the HTTP status that an error among the events stands for, or 0.
	FailedWith int
}

// ReadReply reads a whole response, streamed or not.
func (r Route) ReadReply(response []byte) Reply {
	reply := Reply{Usage: usageIn(response, r.Format)}
	events := llm.Events(response)
	if whole := rawjson.Trim(response); whole.IsArray() && rawjson.Check(whole) == nil {
		events = slices.Collect(whole.Elements())
	}
	for _, event := range events {
		apiOf(r.Format).readEvent(event, &reply)
		if status, failure := llm.FailureIn(event); failure != nil {
			reply.FailedWith = status
		}
	}
	return reply
}

// noteEnd keeps the last reason for stopping, and the largest count of output, that the events give.
func (r *Reply) noteEnd(finish, outputTokens rawjson.Value) {
	r.Finish = cmp.Or(finish.Text(), r.Finish)
	r.OutputTokens = max(r.OutputTokens, count(outputTokens))
}

// IsSubscription reports whether a request has a login that is paid for by the month, whose terms may
// allow only the agent's own requests.
func IsSubscription(request *http.Request) bool {
	return slices.ContainsFunc(all, func(p *Provider) bool { return p.isLogin != nil && p.isLogin(request) }) ||
		hasHeader(request, "Copilot-Integration-Id")
}

// raise sets each of the limits that a body has to at least so many tokens.
func raise(body rawjson.Value, tokens int, limits ...string) rawjson.Value {
	for _, name := range limits {
		if limit := count(body.Get(name)); limit > 0 && limit < tokens {
			body = body.With(name, rawjson.Value(strconv.Itoa(tokens)))
		}
	}
	return body
}

func without(object rawjson.Value, names ...string) rawjson.Value {
	for _, name := range names {
		object = object.Without(name)
	}
	return object
}

// withoutInner removes members of a member.
func withoutInner(body rawjson.Value, outer string, names ...string) rawjson.Value {
	if !body.Get(outer).IsObject() {
		return body
	}
	return body.With(outer, without(body.Get(outer), names...))
}
