package analysis

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// known is what the analysis of an input can spare the analysis of its output. The zero value knows nothing.
type known struct {
	// calls are the input's that follow the last one met. The output has some of them, in the same order.
	calls []*Call
	// texts are the input's long passages, by their hash.
	texts map[uint64]string
}

func knownFrom(input *Session) known {
	const worthSharing = 128
	k := known{calls: input.Calls, texts: map[uint64]string{}}
	for _, passage := range input.Passages {
		if len(passage.Text) >= worthSharing {
			k.texts[xxhash.Sum64String(passage.Text)] = passage.Text
		}
	}
	return k
}

// describe says what a call does, without parsing a command that the input had too.
func (k *known) describe(b *transcript.Block, tool string, args rawjson.Value) toolcall.Use {
	at := slices.IndexFunc(k.calls, func(c *Call) bool { return c.Block.Hash == b.Hash && c.Tool == tool })
	if at < 0 {
		k.calls = nil
		return toolcall.Describe(tool, args)
	}
	same := k.calls[at]
	k.calls = k.calls[at+1:]
	if same.Effect == toolcall.Lookup { // it may have become one only by loading a skill
		return toolcall.Describe(tool, args)
	}
	return same.Use
}

// text returns a block's text, as the input's own string if it has one, so that memory holds it once.
func (k *known) text(s *Session, b *transcript.Block) string {
	if text, found := k.texts[b.Hash]; found && text == string(s.Text(b)) {
		return text
	}
	return b.Text()
}
