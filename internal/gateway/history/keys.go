package history

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// A prefix is stored under a hash of the turns that it replaces, and whoever sends those turns gets it.
// So the hash covers every byte of them, except for what is listed in this file. Most of that holds no
// text. The rest is what some agents change in turns that they have sent: a key that leaves any of
// it out is private, which means that it covers the caller's credential too.

type digest = [sha256.Size]byte

// keys holds the hashes of a request's turns.
type keys struct {
	// chain[i] identifies the seed and the turns up to and including i.
	chain []digest
	// trail holds a short hash of each turn alone.
	trail Trail
	// public counts the first turns of which nothing but incidentals was left out.
	public     int
	credential []byte
}

// Trail tells which turn of a history has changed, and nothing of its text.
type Trail []uint32

// omissions are the bytes that a private key leaves out.
type omissions struct {
	// itemIDs is for Responses, whose agents may drop an item's id and status after sending it once.
	itemIDs bool
	// resultBytes, if above zero, is how much of each text in a Gemini result counts.
	resultBytes int
}

// turnHash identifies one turn.
type turnHash struct {
	sum digest
	// hasOmitted is true if more than incidentals was left out of it.
	hasOmitted bool
}

func keysOf(turns []turnHash, seed, credential []byte) keys {
	k := keys{credential: credential, chain: make([]digest, len(turns)), trail: make(Trail, len(turns))}
	var link [2 * sha256.Size]byte
	last := sha256.Sum256(seed)
	for i, turn := range turns {
		copy(link[:], last[:])
		copy(link[sha256.Size:], turn.sum[:])
		last = sha256.Sum256(link[:])
		k.chain[i] = last
		k.trail[i] = binary.BigEndian.Uint32(turn.sum[:])
		if k.public == i && !turn.hasOmitted {
			k.public++
		}
	}
	return k
}

func (k keys) publicKey(turns int) string { return hex.EncodeToString(k.chain[turns-1][:]) }

func (k keys) privateKey(turns int) string {
	sum := sha256.Sum256(slices.Concat(k.chain[turns-1][:], k.credential, []byte("private")))
	return hex.EncodeToString(sum[:])
}

// hasher hashes JSON by its meaning: spacing, escapes and the order of members do not count.
type hasher struct {
	hash       hash.Hash
	omit       omissions
	hasOmitted bool
	// scratch holds one decoded string at a time.
	scratch []byte
}

func (h *hasher) turn(row rawjson.Value) (turn turnHash) {
	h.hash.Reset()
	h.hasOmitted = false
	members := membersOf(transcript.WithoutCacheMarks(row))
	members = slices.DeleteFunc(members, func(m member) bool {
		isOmitted := h.omit.itemIDs && (m.is("id") || m.is("status") && m.value.Is(`"completed"`))
		h.hasOmitted = h.hasOmitted || isOmitted
		return isOmitted || m.is("type") && m.value.Is(`"message"`)
	})
	h.object(members, place{})
	h.hash.Sum(turn.sum[:0])
	turn.hasOmitted = h.hasOmitted
	return turn
}

// place is where in a turn a value stands.
type place struct {
	depth    int
	inResult bool
}

// deepest bounds the work on nested JSON, each level of which is read once more. Deeper values are hashed as written.
const deepest = 12

func (h *hasher) value(v rawjson.Value, at place) {
	at.depth++
	switch {
	case v.IsString():
		h.text(v, at)
	case v.IsObject() && at.depth < deepest:
		h.object(membersOf(v), at)
	case v.IsArray() && at.depth < deepest:
		h.write('[', nil)
		for element := range v.Elements() {
			h.value(element, at)
		}
		h.write(']', nil)
	default:
		h.write('v', v)
	}
}

func (h *hasher) text(v rawjson.Value, at place) {
	h.scratch = v.AppendText(h.scratch[:0])
	if limit := h.omit.resultBytes; at.inResult && limit > 0 && len(h.scratch) > limit {
		h.hasOmitted = true
		h.write('p', h.scratch[:limit])
		return
	}
	h.write('s', h.scratch)
}

func (h *hasher) object(members []member, at place) {
	h.write('{', nil)
	for _, m := range members {
		h.write('n', m.name)
		if m.is("content") || m.is("output") {
			m.value = unwrapText(m.value)
		}
		h.value(m.value, place{depth: at.depth, inResult: at.inResult || m.is("functionResponse")})
	}
	h.write('}', nil)
}

// write adds a field with its kind and length, so that no two sequences of fields give the same bytes.
func (h *hasher) write(kind byte, field []byte) {
	// A hash accepts every write.
	_, _ = h.hash.Write(binary.AppendUvarint([]byte{kind}, uint64(len(field))))
	_, _ = h.hash.Write(field)
}

type member struct {
	name  []byte
	value rawjson.Value
}

func (m member) is(name string) bool { return string(m.name) == name }

// membersOf returns an object's members by name, without those that say nothing.
func membersOf(object rawjson.Value) (members []member) {
	for name, value := range object.Members() {
		if m := (member{name, value}); !m.saysNothing() {
			members = append(members, m)
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	return members
}

// saysNothing reports whether a member is one that SDKs write as empty or leave out, as they please.
func (m member) saysNothing() bool {
	switch string(m.name) {
	case "content", "tool_calls", "function_call", "refusal", "annotations", "audio", "citations", "logprobs",
		"name", "reasoning", "reasoning_content", "encrypted_content", "summary", "status", "is_error":
		return m.value.IsNull() || m.value.Is(`""`) || m.value.Is("[]") || m.value.Is("false")
	case "thoughtSignature":
		// Gemini CLI puts this on the calls of the open turn alone.
		return m.value.Is(`"skip_thought_signature_validator"`)
	}
	return false
}

// unwrapText returns the text of a list that holds one plain text part, and any other value
// as it is. Agents turn a string into such a list while it carries their cache mark.
func unwrapText(content rawjson.Value) rawjson.Value {
	parts := slices.Collect(content.Elements())
	if len(parts) != 1 {
		return content
	}
	members := membersOf(parts[0])
	isPlainText := len(members) == 2 && members[0].is("text") && members[1].is("type") &&
		slices.Contains([]string{"text", "input_text", "output_text"}, members[1].value.Text())
	if !isPlainText {
		return content
	}
	return members[0].value
}
