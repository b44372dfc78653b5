package record

import (
	"bytes"
	"strings"
	"sync"

	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// name is what is known of an identifier.
type name struct {
	// worth is how likely the agent is to need it next.
	worth float32
	// entry is the one to list it under, and weight how strongly it belongs there.
	entry  entryID
	weight float32
	// countedIn is the index of the block that last added to its worth, plus one.
	countedIn int32
	// block and offset locate the mention that is likeliest to show it as a secret.
	block  *transcript.Block
	offset int32
	// assigned is true when that mention is the value of something.
	assigned bool
	// written is true when the agent or the user has used it.
	written bool
	// visible names are still in the transcript, and need no listing.
	visible bool
}

// nameIndexes pools the indexes of names, which are a job's largest allocation after its output.
var nameIndexes sync.Pool

// lendNames returns an empty index for a session of so many tokens, to be used until takeBack is called.
func lendNames(sessionTokens int) (names *identifiers.Index[name], takeBack func()) {
	const tokensPerName = 80 // typical of coding sessions
	names, found := nameIndexes.Get().(*identifiers.Index[name])
	if !found {
		names = new(identifiers.NewIndex[name](sessionTokens / tokensPerName))
	}
	return names, func() {
		names.Reset()
		nameIndexes.Put(names)
	}
}

// noteMention keeps the first mention, or the first that follows "=" or ":". Masking every mention would take
// longer than the rest of the pre-pass.
func (n *name) noteMention(b *transcript.Block, before []byte) {
	if n.assigned {
		return
	}
	end := len(before)
	for end > 0 && (before[end-1] == ' ' || before[end-1] == '"' || before[end-1] == '\'' || before[end-1] == '\\') {
		end--
	}
	n.assigned = end > 0 && (before[end-1] == '=' || before[end-1] == ':')
	if n.block == nil || n.assigned {
		n.block = b
		n.offset = int32(len(before))
	}
}

func (n *name) isSecret(text string) bool {
	if n.block == nil { // an earlier list has it
		return toolcall.IsSecret([]byte(text), 0, len(text))
	}
	whole := n.block.Escaped()
	from := int(n.offset) + bytes.Index(whole[n.offset:], []byte(text))
	return toolcall.IsSecret(whole, from, from+len(text))
}

// numberedRuns counts the names that differ only in their digits, such as case_001 and case_002.
type numberedRuns map[string]int

// admit counts a name, and reports false once its run has enough examples.
func (r numberedRuns) admit(text string) bool {
	const most = 4
	pattern := strings.Map(withoutDigit, text)
	if pattern == text {
		return true
	}
	r[pattern]++
	return r[pattern] <= most
}

func withoutDigit(r rune) rune {
	if '0' <= r && r <= '9' {
		return -1
	}
	return r
}
