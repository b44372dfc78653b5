package offline

import (
	"bytes"
	"time"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// CacheWrite is the price of a token that is written to a cache with this lifetime.
func CacheWrite(lifetime time.Duration) float64 {
	if lifetime >= time.Hour {
		return tokens.HourWritePrice
	}
	return tokens.CacheWritePrice
}

// bill adds up a series of prompts. Each reads from the cache the start
// that it shares with the one before, and writes the rest.
type bill struct {
	// size is the next prompt's, and cached the part of it that the cache holds.
	size, cached int
	peak, total  int
	cost         float64
}

func (b *bill) send(writePrice float64) {
	b.cost += tokens.CacheReadPrice*float64(b.cached) + writePrice*float64(b.size-b.cached)
	b.peak = max(b.peak, b.size)
	b.total += b.size
	b.cached = b.size
}

// rewrite replaces the next prompt by one that shares only so many tokens with the last.
func (b *bill) rewrite(size, shared int) {
	b.size = size
	b.cached = min(b.cached, shared, size)
}

// sharedTokens measures the start that a prompt has in common with an earlier one, in whole messages.
// Providers read the tools first, then the system prompt, then the messages.
func sharedTokens(system rawjson.Value, rows []rawjson.Value, next *transcript.Transcript) int {
	if !bytes.Equal(system, next.System()) {
		return next.ToolTokens()
	}
	nextRows := transcript.RawRows(next.Rows)
	same := 0
	for same < min(len(rows), len(nextRows)) && bytes.Equal(rows[same], nextRows[same]) {
		same++
	}
	return next.Tokens() - rowTokens(next.Rows[same:])
}

func rowTokens(rows []*transcript.Row) (sum int) {
	for _, row := range rows {
		sum += row.Tokens()
	}
	return sum
}
