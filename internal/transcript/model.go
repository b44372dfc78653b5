// Package transcript reads a provider's message list into one model and writes
// it back without loss.
//
// The model points into the input's bytes and decodes text only on request.
// A row that no edit touched is written back byte for byte.
package transcript

import (
	"unique"

	"github.com/compactd/compactd/internal/rawjson"
)

// Role is who a row belongs to.
type Role uint8

// The roles. Anthropic's tool results sit in user rows.
const (
	RoleSystem Role = iota
	RoleUser
	RoleAssistant
	RoleTool
)

// Kind is what a block holds.
type Kind uint8

// The kinds of block.
const (
	Text Kind = iota
	Reasoning
	Call
	Result
	// Media is an image, a sound or a document.
	Media
	// Opaque is a block that is only passed through, such as a server tool's.
	Opaque
	// Anchor is a provider's own compaction, which no edit may move or remove.
	Anchor
)

func (k Kind) String() string {
	return [...]string{"text", "reasoning", "call", "result", "media", "opaque", "anchor"}[k]
}

// Transcript is a parsed message list. Once it is measured it never changes: an [Overlay] holds the edits.
type Transcript struct {
	Format Format
	// Rows are the messages in order. A system prompt outside the list is not among them.
	Rows []*Row
	// Blocks are all blocks in reading order, those of such a system prompt first.
	Blocks []*Block
	Rounds []Round
	// Start is the first row that the provider reads.
	Start int

	syntax *syntax
	source []byte
	body   map[string]rawjson.Part // the request body's members; empty for a bare array
	// listOffset is where the message list starts in the source.
	listOffset int
	system     *Row
	// opening is the index of the row that [Transcript.Opening] returns, or -1.
	opening    int
	tokens     int
	toolTokens int
	// openTurn is the row after the one in which the user last spoke.
	openTurn int
	// readsAllTurns means that the provider reads the encrypted reasoning of earlier turns too.
	readsAllTurns bool
	assumedModel  Model
}

// Row is one message, or one item of a Responses input.
type Row struct {
	// Index is the row's place in the list, or -1 for a system prompt outside it.
	Index  int
	Blocks []*Block
	Role   Role

	// hasID marks a Responses item that has an id, and isTrigger a compaction_trigger, which must be last.
	hasID, isTrigger bool
	// hasSettings marks a system row that changes the request's settings, and may have no content.
	hasSettings bool
	// clears marks a system row that the provider hides once any user row follows it.
	clears bool
	// hasAPIContent marks a row with Hermes's api_content, which goes to the model in place of content.
	hasAPIContent bool
	answers       bool

	raw rawjson.Value
	// offset is where the row, or the value of a system prompt outside the list, starts in the source.
	offset int
	// reasoning is the reasoning item that a Responses item belongs to.
	reasoning *Block
	// overhead is the tokens that the row costs beyond its blocks.
	overhead int32
}

// Block is the smallest thing that can be replaced or removed. A job holds two for each block of its
// input, so the small fields stand together, and what is rarely needed is read from the JSON again.
type Block struct {
	// Index is the block's place in [Transcript.Blocks].
	Index int
	Row   *Row
	// Pair is a call's result or a result's call; nil for an orphan or a waiting call.
	Pair *Block
	// Hash identifies the original content, however it was escaped.
	Hash uint64
	// Chars and OriginalTokens measure the original content.
	Chars, OriginalTokens int
	// Tool is the name of the tool that a call asks for.
	Tool string
	// Attachments counts the images and other parts of a result that are not text.
	Attachments int32
	// Media counts the images, sounds and documents in the block.
	Media int32
	// ResultNumber counts the results in the block's row, up to and including the block.
	ResultNumber int32
	Kind         Kind
	// Failed is the provider's own error flag on a result.
	Failed bool
	// NoError is an error flag that is expressly false.
	NoError bool
	// Signed reasoning is valid only while all that precedes it is unchanged.
	Signed bool
	// Pinned blocks carry state, or are of a type that is not known. No edit may remove, replace or
	// reorder one. A call and its result are pinned together.
	Pinned bool
	// Irreplaceable results have no form that holds text. They may leave with their call, but not be replaced.
	Irreplaceable bool
	// Running marks a result whose status says that more may follow for the same call.
	Running bool
	// FollowUp marks such a later result. Its Pair is the call, which may be in an earlier round,
	// and the call's Pair is still the first result.
	FollowUp bool
	// Superseded blocks held state that a later row has replaced or ended. Any edit may remove them.
	Superseded bool

	slot    slot
	answers bool // a result, or an opaque block that acts as one
	// required marks reasoning that its Responses items cannot do without; see [View.Requires].
	required bool
	// trimmed marks text that [Transcript.Trim] has shortened.
	trimmed bool
	// hasSignature marks a block with reasoning that the provider wants back during the open turn.
	hasSignature bool
	// newestOnly marks a Responses item that holds until the next one of its type.
	newestOnly bool
	// hashedWhole marks a Responses item that a fingerprint takes as opaque, whatever it is read as.
	hashedWhole bool
	// runsCode marks the call or the result of Gemini's code execution, and hasAttached a Gemini result with media.
	runsCode, hasAttached bool
	// byProvider marks the call or the result of any other tool that Gemini runs itself.
	byProvider bool
	// hasCachePoint marks a Converse block that a cache point follows.
	hasCachePoint bool
	// byProgram marks a call that the provider's code execution made, and that the model never sees answered.
	byProgram bool
	tokens    int32
	sealed    int32         // the tokens of its encrypted reasoning
	member    memberName    // the member that holds an inMember block, or a Gemini result
	id        []byte        // the call id
	raw       rawjson.Value // the block's own object, if it has one
	source    rawjson.Value // its original text: a string, a list of parts, or a call's input
}

// memberName is the name of a JSON member, in half the room of a string.
type memberName = unique.Handle[string]

// slot is where in its row a block is written.
type slot uint8

const (
	inContent   slot = iota // in "content"
	inToolCalls             // in "tool_calls"
	inMember                // in a member of its own, which Block.member names
	wholeRow                // the block is the row
)

// Round is the rows From up to To, which no cut may separate: calls with their
// results and the reasoning that led to them, or one plain message.
type Round struct{ From, To int }

// BlocksOf returns the blocks of a round's rows.
func (t *Transcript) BlocksOf(round Round) []*Block {
	last := t.Rows[round.To-1].Blocks
	return t.Blocks[t.Rows[round.From].Blocks[0].Index : last[len(last)-1].Index+1]
}

// Opening returns the first row after the system prompt that the provider reads, or nil.
func (t *Transcript) Opening() *Row {
	if t.opening < 0 {
		return nil
	}
	return t.Rows[t.opening]
}

// Setting returns a member of the request body, or nil.
func (t *Transcript) Setting(name string) rawjson.Value { return t.body[name].Value }

// Tokens is the estimate for the whole transcript.
func (t *Transcript) Tokens() int { return t.tokens }

// PromptTokens is the part of the estimate that is the system prompt and the tools.
func (t *Transcript) PromptTokens() int {
	total := t.tokens
	for _, row := range t.Rows[t.PromptRows():] {
		total -= row.Tokens()
	}
	return total
}

// ToolTokens is the part of the estimate that is the body's tool definitions.
func (t *Transcript) ToolTokens() int { return t.toolTokens }

// Tokens is the block's estimate; 0 if the provider does not show it to the model.
func (b *Block) Tokens() int { return int(b.tokens) }

// SumTokens is the estimate of the blocks.
func SumTokens(blocks []*Block) int {
	total := 0
	for _, b := range blocks {
		total += b.Tokens()
	}
	return total
}

// IsText reports whether the block is text in a row of the role.
func (b *Block) IsText(role Role) bool { return b.Kind == Text && b.Row.Role == role }

// pin pins the block with its call or result, and the reasoning item that they cannot do without.
func (b *Block) pin() {
	for _, linked := range [...]*Block{b, b.Pair} {
		if linked == nil {
			continue
		}
		linked.Pinned = true
		if linked.Pair != nil {
			linked.Pair.Pinned = true // the first result, if b is a follow-up
		}
		if reasoning := linked.Row.reasoning; reasoning != nil && reasoning.required {
			reasoning.Pinned = true
		}
	}
}

// RawRows returns the messages as they stand in the input.
func RawRows(rows []*Row) []rawjson.Value {
	raw := make([]rawjson.Value, len(rows))
	for i, row := range rows {
		raw[i] = row.raw
	}
	return raw
}

// Tokens is the row's estimate.
func (r *Row) Tokens() int {
	return int(r.overhead) + SumTokens(r.Blocks)
}

// Answers reports whether the row holds a tool result.
func (r *Row) Answers() bool { return r.answers }
