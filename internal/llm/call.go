package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/tracing"
)

const (
	maxReplyBytes = 8 << 20
	// maxWait is the longest that a job waits in its slot because a provider said so.
	maxWait = 2 * time.Minute
)

// usage adds up what one summary cost.
type usage struct {
	mu    sync.Mutex
	spent summary.Response
}

func (u *usage) add(r reply) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.spent.Calls++
	u.spent.InputTokens += r.inputTokens
	u.spent.OutputTokens += r.outputTokens
}

// complete gets one answer, applying each failure's remedy.
func (c *Client) complete(ctx context.Context, p prompt, cost *usage, line *line) (string, error) {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(c.config.Backoff), backoff.WithMultiplier(2), backoff.WithMaxElapsedTime(0))
	legacyLimit := c.legacyLimit.Load()
	sent := 0
	tried := map[remedy]bool{}
	place := line.join()
	defer place.leave()

	return backoff.RetryWithData(func() (string, error) {
		for {
			place.wait()
			if err := c.pause.wait(ctx); err != nil {
				return "", backoff.Permanent(err)
			}
			text, failed := c.call(ctx, p, legacyLimit, sent, cost)
			sent++
			switch {
			case failed == nil:
				if tried[swapLimitName] {
					c.legacyLimit.Store(legacyLimit)
				}
				return text, nil
			case failed.remedy == retry:
				if failed.crowded {
					line.narrow()
				}
				if failed.Code == events.LLMRateLimited || failed.after > 0 {
					c.pause.extend(max(failed.after, c.config.Backoff))
				}
				if failed.after > maxWait {
					return "", backoff.Permanent(failed)
				}
				return "", failed // the next try waits out the pause too
			case tried[failed.remedy]:
				return "", backoff.Permanent(failed)
			case failed.remedy == swapLimitName:
				legacyLimit = !legacyLimit
			case failed.remedy == lowerLimit:
				p.maxTokens = min(p.maxTokens/2, 4096)
			case failed.remedy == allowMore:
				p.maxTokens = max(p.maxTokens, min(4*p.maxTokens, c.config.Window-p.size()))
				p.user += beBriefer
			default:
				return "", backoff.Permanent(failed)
			}
			tried[failed.remedy] = true
		}
	}, backoff.WithContext(backoff.WithMaxRetries(pauses, uint64(max(0, c.config.Retries))), ctx))
}

// call sends one request, in a span of its own so that retries show.
func (c *Client) call(ctx context.Context, p prompt, legacyLimit bool, resends int, cost *usage) (string, *callError) {
	ctx, span := c.config.Tracer.Start(ctx, "chat "+c.config.Model, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(
			tracing.GenAIOperation.String("chat"),
			tracing.GenAIProvider.String(c.config.Provider),
			tracing.GenAIModel.String(c.config.Model),
			tracing.ResendCount.Int(resends),
		))
	defer span.End()

	var text string
	r, failed := c.exchange(ctx, c.provider.request(c.config.Model, p, legacyLimit))
	if failed == nil {
		if r.inputTokens == 0 { // some servers report no usage, and a spending cap needs it
			r.inputTokens = p.size()
		}
		if r.outputTokens == 0 {
			r.outputTokens = tokens.Estimate(r.text)
			r.outputIsEstimated = true
		}
		span.SetAttributes(tracing.GenAIInput.Int(r.inputTokens), tracing.GenAIOutput.Int(r.outputTokens),
			tracing.GenAIFinish.StringSlice([]string{r.finish}))
		text, failed = accept(p, r)
	}
	cost.add(r)
	var code events.Code
	if failed != nil {
		code = failed.Code
		tracing.MarkError(span, code)
	}
	c.config.Metrics.Called(ctx, r.inputTokens, r.outputTokens, code)
	return text, failed
}

func (c *Client) exchange(ctx context.Context, payload any) (reply, *callError) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	response, err := c.post(ctx, payload)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return reply{}, errCrowded(
			"the LLM did not answer within %s; submit a higher attempt later, or raise --llm-timeout", c.config.Timeout)
	case err != nil:
		return reply{}, failure(retry, events.LLMUnavailable,
			"the connection to the LLM failed (%v); check --llm-base-url, and submit a higher attempt", err)
	}
	trace.SpanFromContext(ctx).SetAttributes(tracing.HTTPStatus.Int(response.status))
	if response.status == http.StatusOK {
		if r, err := c.provider.reply(response.body); err == nil {
			return r, nil
		}
	}
	return reply{}, classify(response)
}

// received is a whole HTTP response.
type received struct {
	status int
	header http.Header
	body   []byte
}

func (c *Client) post(ctx context.Context, payload any) (received, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(payload); err != nil {
		return received{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, &encoded)
	if err != nil {
		return received{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Compactd-Bypass", "summarizer") // the base URL may be a gateway's
	c.provider.authorize(request.Header, c.config.Key)
	response, err := c.http.Do(request)
	if err != nil {
		return received{}, errors.Unwrap(err) // without the URL, which may hold a secret
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return received{response.StatusCode, response.Header, body}, err
}
