package sessions

import (
	"fmt"
	"math"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/tokens"
)

func priceOf(u provider.Usage) float64 {
	fresh := max(0, u.Prompt-u.CacheRead-u.CacheWrite)
	return float64(fresh) + tokens.CacheReadPrice*float64(u.CacheRead) + priceOfWrites(u)
}

func priceOfWrites(u provider.Usage) float64 {
	return tokens.CacheWritePrice*float64(u.CacheWrite-u.HourWrite) + tokens.HourWritePrice*float64(u.HourWrite)
}

// priceUncut estimates what the session's last request would have cost with its whole history.
func (s *Session) priceUncut(u provider.Usage) float64 {
	last := s.Last()
	removed := float64(max(0, last.Original-last.Forwarded))
	freshPrice := 1.0
	if s.Reported.CacheWrite > 0 {
		freshPrice = priceOfWrites(s.Reported) / float64(s.Reported.CacheWrite)
	}
	switch {
	case last.IsDryRun:
		return priceOf(u)
	case last.Compacted && s.Reported.CacheRead > 0 && len(s.Recent) > 1:
		// Only the cut has lost the cache.
		whole := float64(u.Prompt) + removed
		cached := min(whole, float64(s.Recent[len(s.Recent)-2].Original))
		return tokens.CacheReadPrice*cached + freshPrice*(whole-cached)
	case 2*u.CacheRead > u.Prompt:
		return priceOf(u) + tokens.CacheReadPrice*removed
	}
	return priceOf(u) + freshPrice*removed
}

// Net says what the input has cost, summaries included, against the same requests with no gateway.
// It is "" if the provider has reported no usage, or nothing has been cut.
func (t Totals) Net() string {
	if t.Uncut <= 0 || t.Original <= t.Forwarded && t.Summaries.Input.Prompt == 0 {
		return ""
	}
	paid := priceOf(t.Reported) + priceOf(t.Summaries.Input) + tokens.OutputPrice*float64(t.Summaries.Output)
	percent := math.Round(100 * (paid - t.Uncut) / t.Uncut)
	comparison := "the same as"
	switch {
	case percent > 0:
		comparison = fmt.Sprintf("%.0f%% MORE than", percent)
	case percent < 0:
		comparison = fmt.Sprintf("%.0f%% less than", -percent)
	}
	return "Net of cache writes and summaries, the input cost about " + comparison + " without the gateway."
}

// Plus adds other totals so many times. With -1 it gives what has come since those.
func (t Totals) Plus(other Totals, times int) Totals {
	t.Requests += times * other.Requests
	t.Compactions += times * other.Compactions
	t.Searches += times * other.Searches
	t.Original += times * other.Original
	t.Forwarded += times * other.Forwarded
	t.Uncut += float64(times) * other.Uncut
	t.Reported = t.Reported.Plus(other.Reported, times)
	t.Summaries = t.Summaries.Plus(other.Summaries, times)
	return t
}

// Plus is like [Totals.Plus].
func (s Summaries) Plus(other Summaries, times int) Summaries {
	s.Written += times * other.Written
	s.Failed += times * other.Failed
	s.Output += times * other.Output
	s.Input = s.Input.Plus(other.Input, times)
	return s
}
