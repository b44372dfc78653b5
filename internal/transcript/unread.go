package transcript

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// aFew is how many blocks or fields with unknown text a transcript may have, however long they are.
const aFew = 3

// unreadText adds up the text that stands where compactd cannot read it.
type unreadText struct {
	places, bytes int
	bytesByName   map[string]int
}

// proseBytes measures the strings in a value. Ids and encoded data do not count.
func proseBytes(value rawjson.Value) (size int) {
	for _, text := range value.Strings() {
		if !isEncoded(text) {
			size += len(text)
		}
	}
	return size
}

// add counts the prose in a value, under the name of its type or its field.
func (u *unreadText) add(name string, value rawjson.Value) {
	if size := proseBytes(value); size > 0 {
		u.places++
		u.bytes += size
		u.bytesByName[name] += size
	}
}

// exceeds reports whether there is more of this text than the limit, and in more than a few places.
func (u *unreadText) exceeds(limit int) bool { return u.places > aFew && u.bytes > limit }

// largest returns the name with the most text.
func (u *unreadText) largest() string {
	names := slices.Sorted(maps.Keys(u.bytesByName))
	return slices.MaxFunc(names, func(a, b string) int { return u.bytesByName[a] - u.bytesByName[b] })
}

// refuseUnread refuses a transcript whose text is mostly in unknown blocks or fields. That is how the file
// of an unknown agent looks: it would come out as irreducible, or be counted as far smaller than it is.
func (p *parser) refuseUnread() error {
	inBlocks := unreadText{bytesByName: map[string]int{}}
	inFields := unreadText{bytesByName: map[string]int{}}
	readBytes := 0
	for _, b := range p.t.Blocks {
		switch name := unknownType(b); {
		case name != "":
			inBlocks.add(name, b.raw)
		case b.Kind == Opaque:
			readBytes += len(b.raw)
		case b.Kind != Reasoning: // left out, so that removing it cannot change the verdict
			readBytes += len(b.source)
		}
	}
	for _, row := range p.t.Rows {
		inFields.addUnknownFields(row)
	}

	// Agents often keep copies of a message in fields of their own, so fields must outweigh the rest by far.
	const fieldsFactor = 9
	var found string
	switch {
	case inBlocks.exceeds(readBytes), inBlocks.bytes > 0 && readBytes == 0:
		found = fmt.Sprintf("items or parts of a type that compactd does not know, such as %.32q", inBlocks.largest())
	case inFields.exceeds(fieldsFactor * readBytes):
		found = fmt.Sprintf("fields that compactd does not read, such as %.32q", inFields.largest())
	}
	if found == "" || p.wasCompacted() {
		return nil
	}
	return shapeError{"most of the text is in " + found + ", so this looks like an agent's own file", sendTheRequest}
}

// providerType matches the types that providers use, or are likely to give to their next tool.
var providerType = regexp.MustCompile(
	`_(call|call_output|tool_use|tool_result)$|^(mcp|tool_search)_|^(additional_tools|agent_message)$`,
)

// unknownType returns the type of a block that no provider is known to take, and "" for any other block.
func unknownType(b *Block) string {
	if b.Kind != Opaque || !b.Pinned || b.newestOnly {
		return ""
	}
	kind := b.raw.Get("type").Text()
	// Many agents log a "tool_call", whereas providers put the name of the tool first.
	if providerType.MatchString(kind) && !strings.HasPrefix(kind, "tool_call") {
		return ""
	}
	if kind == "" {
		for name := range b.raw.Members() {
			return string(name) // Gemini's parts are told apart by the name of their field
		}
	}
	return kind
}

// addUnknownFields counts the fields of a row that are neither read nor known to be bookkeeping.
func (u *unreadText) addUnknownFields(row *Row) {
	// A row that is mostly its blocks has little room for more, which saves a pass over nearly every row.
	inBlocks := 0
	for _, b := range row.Blocks {
		if b.Kind == Opaque || b.Kind == Media || b.Kind == Anchor {
			inBlocks += len(b.raw)
		}
		inBlocks += len(b.source)
	}
	if 2*inBlocks > len(row.raw) {
		return
	}
	for name, value := range row.raw.Members() {
		if !isKnownField(string(name)) {
			u.add(string(name), value)
		}
	}
}

func isKnownField(name string) bool {
	read := []string{"content", "parts", "tool_calls", "function_call", "arguments", "summary", "extra"}
	return slices.Contains(read, name) || slices.Contains(proseMembers, name) ||
		strings.Contains(name, "metadata") || strings.Contains(name, "reasoning")
}

// ownText matches the start of a stub, a skill's marker or a handoff.
var ownText = regexp.MustCompile(`\[(pruned: |SKILL_PRUNED:|CONTEXT SUMMARY\]:)`)

// wasCompacted reports whether the transcript is an output of compactd. Compaction keeps all that is unknown
// and shrinks the rest, so the shares in an output say nothing about where it came from.
func (p *parser) wasCompacted() bool {
	if p.maxBlocks > MaxBlocks { // only outputs are read without that limit
		return true
	}
	return slices.ContainsFunc(p.t.Blocks, func(b *Block) bool { return ownText.Match(b.source) })
}
