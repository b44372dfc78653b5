package history

import (
	"bytes"
	"iter"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// The agent sends its images again with every request, so a stored prefix need only say where they go.

// SharedImage is the place of an image's data in a prefix, and in the agent's own turns.
type SharedImage struct {
	Row    int    `msgpack:"row"`
	Offset int    `msgpack:"offset"`
	Turn   int    `msgpack:"turn"`
	Hash   uint64 `msgpack:"hash"`
}

// largeStrings yields the strings of a row that may be an image's data, with their hashes.
func largeStrings(row rawjson.Value) iter.Seq2[uint64, rawjson.Value] {
	const leastBytes = 4 << 10
	return func(yield func(uint64, rawjson.Value) bool) {
		for _, text := range row.Strings() {
			if len(text) >= leastBytes && !yield(xxhash.Sum64(text), text) {
				return
			}
		}
	}
}

// WithoutImages returns the form of a prefix that is stored. [Request.WithImages] undoes that.
func (r *Request) WithoutImages(p Prefix) Prefix {
	if p.Images == 0 {
		return p
	}
	turnOf := map[uint64]int{}
	for i, row := range transcript.RawRows(r.turns[:p.Covers]) {
		if imagesIn(r.turns[i:i+1]) > 0 {
			for hash := range largeStrings(row) {
				turnOf[hash] = i
			}
		}
	}
	p.Rows = slices.Clone(p.Rows)
	for i, row := range p.Rows {
		var kept rawjson.Value
		for hash, text := range largeStrings(p.Rows[i]) {
			if turn, isShared := turnOf[hash]; isShared && !bytes.ContainsRune(text, ' ') {
				before, after, _ := bytes.Cut(row, text)
				kept = append(kept, before...)
				row = after
				p.Shared = append(p.Shared, SharedImage{Row: i, Offset: len(kept), Turn: turn, Hash: hash})
			}
		}
		p.Rows[i] = append(kept, row...)
	}
	return p
}

// WithImages reports false if the request no longer has one of the images.
func (r *Request) WithImages(p Prefix) (Prefix, bool) {
	if len(p.Shared) == 0 {
		return p, true
	}
	p.Rows = slices.Clone(p.Rows)
	for _, image := range slices.Backward(p.Shared) {
		isInRange := uint(image.Turn) < uint(len(r.turns)) && uint(image.Row) < uint(len(p.Rows)) &&
			uint(image.Offset) <= uint(len(p.Rows[image.Row]))
		if !isInRange {
			return Prefix{}, false
		}
		data := maps.Collect(largeStrings(transcript.RawRows(r.turns[image.Turn : image.Turn+1])[0]))[image.Hash]
		if data == nil {
			return Prefix{}, false
		}
		row := p.Rows[image.Row]
		p.Rows[image.Row] = slices.Concat(row[:image.Offset], data, row[image.Offset:])
	}
	p.Shared = nil
	return p, true
}
