package offline

import (
	"context"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Replayed is how a session would have gone with compaction.
type Replayed struct {
	// Turns counts the requests to the agent's model. Peak and Mean are their sizes in tokens.
	Turns int `json:"turns"`
	Peak  int `json:"peak_tokens"`
	Mean  int `json:"mean_tokens"`
	// UncompactedPeak and UncompactedMean are the same with no compaction.
	UncompactedPeak int `json:"uncompacted_peak_tokens"`
	UncompactedMean int `json:"uncompacted_mean_tokens"`
	Compactions     int `json:"compactions"`
	LLMCalls        int `json:"llm_calls_needed"`
	LLMTokens       int `json:"llm_tokens"`
	// TurnsOver counts the requests that could not be brought under the threshold.
	TurnsOver int `json:"turns_over_threshold"`
}

// Replay plays a session turn by turn and compacts at each crossing. A digest stands in for each summary.
func Replay(ctx context.Context, request client.Request) (r Replayed, err error) {
	whole, err := transcript.Parse(request.Transcript, transcript.Format(request.Format))
	if err != nil {
		return r, err
	}
	whole.Measure()
	request.Format = string(whole.Format)
	request.Options.Fallback = client.FallbackDigest

	// size starts as what lies outside the messages, such as the system prompt and the tools.
	sizes := make([]int, len(whole.Rows))
	size := whole.Tokens() + request.OverheadTokens
	for i, row := range whole.Rows {
		sizes[i] = row.Tokens()
		size -= sizes[i]
	}
	var rows []rawjson.Value
	var system rawjson.Value
	var sum, uncompactedSum int
	uncompacted := size
	for i, raw := range transcript.RawRows(whole.Rows) {
		rows = append(rows, raw)
		size += sizes[i]
		uncompacted += sizes[i]
		if !promptsModel(whole.Rows, i) {
			continue
		}
		if size > request.Threshold {
			request.Transcript = whole.Rewrite(rows, system)
			out, after, err := r.compact(ctx, request)
			if err != nil {
				return r, err
			}
			rows = transcript.RawRows(out.Rows)
			system = out.System()
			size = after
		}
		r.Turns++
		r.Peak = max(r.Peak, size)
		sum += size
		r.UncompactedPeak = uncompacted
		uncompactedSum += uncompacted
	}
	r.Mean = sum / max(1, r.Turns)
	r.UncompactedMean = uncompactedSum / max(1, r.Turns)
	return r, nil
}

// promptsModel reports whether the agent called its model after a row.
func promptsModel(rows []*transcript.Row, i int) bool {
	return rows[i].Role != transcript.RoleAssistant && (i+1 == len(rows) || rows[i+1].Role == transcript.RoleAssistant)
}

func (r *Replayed) compact(ctx context.Context, request client.Request) (*transcript.Transcript, int, error) {
	result, cost, err := Compact(ctx, request)
	if err != nil {
		return nil, 0, err
	}
	if result.TokensAfter < result.TokensBefore {
		r.Compactions++
	}
	if result.LLMNeeded {
		r.LLMCalls++
		r.LLMTokens += cost
	}
	if result.Status == events.OverThreshold {
		r.TurnsOver++
	}
	out, err := transcript.Parse(result.Transcript, transcript.Format(request.Format))
	return out, result.TokensAfter, err
}
