package batch

import (
	"fmt"
	"sync"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
)

// maxFailures is how many summaries, or writes, in a row may fail before the run stops.
const maxFailures = 5

// spending guards the LLM budget. A file's cost is set aside before it is
// submitted, since the jobs in flight could otherwise overshoot the cap together.
type spending struct {
	mu                         sync.Mutex
	limit, committed, failures int
}

func (s *spending) reserve(tokens int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if tokens > 0 && s.limit > 0 && s.committed+tokens > s.limit {
		return false
	}
	s.committed += tokens
	return true
}

// correct replaces an estimate with what was really spent.
func (s *spending) correct(reserved, spent int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.committed += spent - reserved
}

// observe returns an error once so many summaries in a row have failed that the LLM must be down.
func (s *spending) observe(result *client.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if result.Status == client.StatusSummarized {
		s.failures = 0
	} else if llmFailed(result) {
		s.failures++
		if s.failures >= maxFailures {
			return fmt.Errorf("stopped after %d summaries in a row failed: %s", maxFailures, result.LLMError)
		}
	}
	return nil
}

// llmFailed reports a failure of the LLM that could hit the next file too, unlike a refusal or having no model.
func llmFailed(result *client.Result) bool {
	code := events.CodeOf(result.LLMError)
	return code != "" && code != events.NoSummarizer && code != events.LLMRefused
}
