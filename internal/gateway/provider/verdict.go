package provider

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/rawjson"
)

// Verdict is what a provider made of a prompt.
type Verdict string

// The verdicts. Metrics use them as labels.
const (
	Accepted      Verdict = "accepted"
	TooManyTokens Verdict = "tokens"
	TooManyBytes  Verdict = "bytes"
	TooManyImages Verdict = "images"
	// BadThinking refuses a signed thinking block, and MissingThinking a call that came back without its reasoning.
	BadThinking     Verdict = "bad_thinking"
	MissingThinking Verdict = "missing_thinking"
	// Unexplained is a refusal of the request for no reason that is known here.
	Unexplained Verdict = "unexplained"
	// Unrelated is a failure that any prompt would have met, such as a bad key, a rate limit or an outage.
	Unrelated Verdict = "unrelated"
)

// IsOverflow reports whether the prompt held more of something than the provider takes.
func (v Verdict) IsOverflow() bool {
	return v == TooManyTokens || v == TooManyBytes || v == TooManyImages
}

// Judge reads as much of a response as it takes to give a verdict. The body can still be read whole.
func Judge(response *http.Response) Verdict {
	readable := func(start []byte) []byte { return Readable(response, start) }
	if response.StatusCode >= http.StatusMultipleChoices {
		start := peek(response, func([]byte) time.Duration { return shortWait })
		return verdictOn(response.StatusCode, readable(start))
	}
	// A response can open with 200, announce itself, and only then fail.
	start := peek(response, func(start []byte) time.Duration {
		switch events := llm.Events(readable(start)); {
		case len(events) == 0:
			return longWait
		case slices.ContainsFunc(events, isNews):
			return 0
		}
		return shortWait
	})
	return firstVerdict(readable(start))
}

// A refusal follows a provider's first event at once. But a relay sends only comments while it waits for the provider.
const shortWait, longWait = time.Second, 20 * time.Second

// firstVerdict goes by the first event that is news.
func firstVerdict(stream []byte) Verdict {
	for _, event := range llm.Events(stream) {
		if isNews(event) {
			return verdictOnEvent(event)
		}
	}
	return Accepted
}

func verdictOnEvent(event rawjson.Value) Verdict {
	if status, failure := llm.FailureIn(event); failure != nil {
		return verdictOn(status, failure)
	}
	return Accepted
}

var (
	tooManyBytes = regexp.MustCompile(
		`(?i)payload size exceeds|too many total text bytes|(?:body|entity) (?:is )?too large`,
	)
	tooManyImages = regexp.MustCompile(`(?i)too (?:many|much) (?:\w+ ){0,2}(?:images|media|documents)|many-image|` +
		`(?:maximum|at most|up to|limit)(?: [a-z]+){0,2} \d+ (?:images?|PDF pages)\b|` +
		`(?:max\w*|limit on)\W(?:\w+\W){0,3}(?:images|data-uri)|` +
		`(?:\d+|number of|count of) images.{0,40}(?:exceed|limit|maximum)|image count.{0,40}exceed`)
	badThinking     = regexp.MustCompile(`(?i)bound to a different conversation|invalid \W?signature\W? in \W?thinking`)
	missingThinking = regexp.MustCompile(`(?i)(?:thinking|reasoning).{0,80}(?:must be passed back|is missing)|` +
		`missing \W?reasoning_content|must start with a thinking block`)
)

// outage tells an error that comes with no status from one about the prompt.
// And local servers answer 500 if their chat template refuses the order of the messages.
var (
	outage = regexp.MustCompile(
		`(?i)overload|server.?error|api_error|internal|unavailable|time.?out|timed out|quota|auth`,
	)
	chatTemplate = regexp.MustCompile(`(?i)roles must alternate|chat.?template|jinja`)
)

// unrelatedStatuses are the errors of a client that say nothing of the body.
var unrelatedStatuses = []int{
	http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusProxyAuthRequired,
	http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests,
}

func verdictOn(status int, failure []byte) Verdict {
	isAboutTheBody := status/100 == 4 && !slices.Contains(unrelatedStatuses, status) ||
		status == http.StatusOK && !outage.Match(failure) || chatTemplate.Match(failure)
	switch {
	case status != http.StatusTooManyRequests && tooManyImages.Match(failure):
		return TooManyImages
	case status == http.StatusRequestEntityTooLarge, isAboutTheBody && tooManyBytes.Match(failure):
		return TooManyBytes
	case llm.RefusesLength(status, failure):
		return TooManyTokens
	case badThinking.Match(failure):
		return BadThinking
	case missingThinking.Match(failure):
		return MissingThinking
	case isAboutTheBody:
		return Unexplained
	}
	return Unrelated
}

// isNews reports whether an event fails the response, or holds some of the model's output.
// The others only announce the response, or keep the connection alive.
func isNews(event rawjson.Value) bool {
	if _, failure := llm.FailureIn(event); failure != nil {
		return true
	}
	if kind := event.Get("type"); kind.IsString() {
		return outputEvents.Match(kind)
	}
	if choices := event.Get("choices"); choices.IsArray() {
		return hasOutput(choices)
	}
	return true
}

var outputEvents = regexp.MustCompile(`delta|output|content|completed|incomplete|stop`)

// hasOutput reports whether a Chat event has more than the assistant's role.
func hasOutput(choices rawjson.Value) bool {
	for name, text := range choices.Strings() {
		if !bytes.Equal(name, []byte("role")) && len(text.Inner()) > 0 {
			return true
		}
	}
	return false
}
