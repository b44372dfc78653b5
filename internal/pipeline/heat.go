package pipeline

import (
	"bytes"
	"math"
	"path"
	"slices"

	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// halfLife is how many calls it takes for a read, a write or a mention to count half.
const halfLife = 30

func fading(callsSince int) float64 { return math.Exp2(-float64(callsSince) / halfLife) }

// heatOfFiles says, by base name, how much and how lately the agent has worked on each file. A read just now counts 1.
func heatOfFiles(s *analysis.Session) map[string]float64 {
	heat := map[string]float64{}
	for _, call := range s.Calls {
		weight := fading(len(s.Calls) - call.Index)
		for _, file := range call.Changed {
			heat[path.Base(file)] += weight
		}
		if call.Effect != toolcall.Read {
			continue
		}
		for _, file := range call.Paths {
			heat[path.Base(file)] += weight
		}
	}
	if len(heat) > 0 {
		addMentions(s, heat)
	}
	return heat
}

// addMentions warms the files that the agent's plans and the user's words name. An agent
// often reads many files, then decides which to change, and only then starts to edit.
func addMentions(s *analysis.Session, heat map[string]float64) {
	const mostCallsSince = 3 * halfLife
	callsSince := 0
	counts := map[string]int{}
	for _, b := range slices.Backward(s.Transcript.Blocks) {
		if b.Kind == transcript.Call {
			callsSince++
		}
		if callsSince > mostCallsSince {
			return
		}
		if !statesIntent(s, b) {
			continue
		}
		clear(counts)
		for word := range identifiers.Words(b.Escaped()) {
			if name := word[bytes.LastIndexByte(word, '/')+1:]; heat[string(name)] > 0 {
				counts[string(name)]++
			}
		}
		for name, count := range counts {
			heat[name] += math.Sqrt(float64(count)) * fading(callsSince)
		}
	}
}

// statesIntent reports whether a block is the user's words, or the agent's words, reasoning or todos.
func statesIntent(s *analysis.Session, b *transcript.Block) bool {
	meaning := s.Of(b)
	if b.Kind == transcript.Call {
		return meaning.Call != nil && meaning.Call.UpdatesTodos
	}
	return b.Kind == transcript.Reasoning || b.IsText(transcript.RoleAssistant) || meaning.Class == analysis.UserWords
}
