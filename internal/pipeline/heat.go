package pipeline

import (
	"bytes"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// Heat stands for the chance that the agent needs a text again. A file that was read just now has 1.

// halfLife is how many calls it takes for a read or a write to count half. Words fade twice as fast.
const halfLife = 30

func fading(callsSince int) float64 { return math.Exp2(-float64(callsSince) / halfLife) }

// heatOfFiles adds up each file's reads and writes.
func heatOfFiles(s *analysis.Session) map[string]float64 {
	// A write counts for less than a read, since the work on that file may be done.
	const heatOfWrite = 0.6
	heat := map[string]float64{}
	for _, call := range s.Calls {
		weight := fading(len(s.Calls) - call.Index)
		for _, file := range call.Written {
			heat[s.File(file)] += heatOfWrite * weight
		}
		if call.Effect != toolcall.Read {
			continue
		}
		for _, file := range call.Paths {
			heat[s.File(file)] += weight
		}
	}
	return heat
}

// heatOfNewRead is high for a few calls, since an agent reads a file just before it edits it.
func heatOfNewRead(callsSince int) float64 { return 8 * fading(10*callsSince) }

// topic is a symbol or a file that the agent or the user has spoken of lately.
type topic struct {
	heat float64
	// shownIn holds the reads that have it.
	shownIn []*candidate
}

// showIn counts a read once. The topic may be nil.
func (t *topic) showIn(c *candidate) {
	if t != nil && (len(t.shownIn) == 0 || t.shownIn[len(t.shownIn)-1] != c) {
		t.shownIn = append(t.shownIn, c)
	}
}

// warmReads shares each topic's heat among the reads that show it. An agent often reads
// many files, then reasons about the functions that it will change, and only then edits.
func warmReads(s *analysis.Session, candidates []*candidate) {
	topics := recentTopics(s)
	for _, c := range candidates {
		if c.call.Effect != toolcall.Read || len(topics) == 0 {
			continue
		}
		show := func(name []byte) { topics[string(name)].showIn(c) }
		for word := range identifiers.In(c.call.Block.Pair.Escaped()) {
			eachSymbol(word, show)
		}
		for _, file := range c.call.Paths {
			show([]byte(path.Base(file)))
		}
	}
	// In order, because a sum of floats depends on it, and the same input must give the same output.
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		t := topics[name]
		for _, c := range t.shownIn {
			c.heat += t.heat / float64(len(t.shownIn))
		}
	}
}

func recentTopics(s *analysis.Session) map[string]*topic {
	const mostCallsSince = 2 * halfLife
	topics := map[string]*topic{}
	callsSince := 0
	for _, b := range slices.Backward(s.Transcript.Blocks) {
		if b.Kind == transcript.Call {
			callsSince++
		}
		if callsSince > mostCallsSince {
			break
		}
		if !statesIntent(s, b) {
			continue
		}
		heat := fading(2 * callsSince)
		warm := func(name []byte) {
			if topics[string(name)] == nil { // the newest mention is the warmest
				topics[string(name)] = &topic{heat: heat}
			}
		}
		for word := range identifiers.In(b.Escaped()) {
			eachSymbol(word, warm)
			if file := word[bytes.LastIndexByte(word, '/')+1:]; bytes.ContainsRune(file, '.') {
				warm(file)
			}
		}
	}
	return topics
}

// eachSymbol splits a word at its dots, so that self.load_data and Model.load_data name one symbol.
func eachSymbol(word []byte, visit func([]byte)) {
	for part := range bytes.SplitSeq(word, []byte(".")) {
		if len(part) >= identifiers.MinLength {
			visit(part)
		}
	}
}

// statesIntent reports whether a block is the user's words, or the agent's words, reasoning or todos.
func statesIntent(s *analysis.Session, b *transcript.Block) bool {
	meaning := s.Of(b)
	if b.Kind == transcript.Call {
		return meaning.UpdatesTodos()
	}
	return b.Kind == transcript.Reasoning || b.IsText(transcript.RoleAssistant) || meaning.Class == analysis.UserWords
}
