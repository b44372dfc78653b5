package rawjson

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Outline is the top of a document: an object's members, and the elements of its lists.
type Outline struct {
	// Members is empty unless the root is an object. Of duplicates the last wins.
	Members map[string]Part
	Root    Part
}

// Item is a value, and where it starts in the document.
type Item struct {
	Value
	Offset int
}

// Part is a value, with its first elements if it is a list.
type Part struct {
	Item
	Items []Item
}

// Split is [Check] that also finds the outline, in the same pass. It keeps up to maxItems
// elements of a root that is an array, and of the members that are named as lists.
func Split(data []byte, maxItems int, lists ...string) (Outline, error) {
	root := Trim(data)
	start := len(data) - len(trimStart(data))
	s := splitter{data: data, start: start, decoder: newDecoder(root)}

	var outline Outline
	var err error
	if root.IsObject() {
		outline.Root.Item = Item{root, start}
		outline.Members, err = s.members(maxItems, lists)
	} else {
		outline.Root, err = s.part(maxItems)
	}
	if err != nil || s.offset() != start+len(root) {
		return Outline{}, diagnose(data)
	}
	return outline, nil
}

// splitter reads the value that begins at start in data.
type splitter struct {
	data    []byte
	start   int
	decoder *jsontext.Decoder
}

// offset is the end, in data, of what was read last.
func (s *splitter) offset() int { return s.start + int(s.decoder.InputOffset()) }

func (s *splitter) members(maxItems int, lists []string) (map[string]Part, error) {
	members := map[string]Part{}
	_, err := s.decoder.ReadToken()
	for err == nil && s.decoder.PeekKind() != '}' {
		var quoted Item
		quoted, err = s.item()
		if err != nil {
			break
		}
		name := quoted.Text()
		keep := 0
		if slices.Contains(lists, name) {
			keep = maxItems
		}
		members[name], err = s.part(keep)
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return members, err
}

func (s *splitter) part(maxItems int) (Part, error) {
	if maxItems == 0 || s.decoder.PeekKind() != '[' {
		item, err := s.item()
		return Part{Item: item}, err
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return Part{}, err
	}
	var part Part
	part.Offset = s.offset() - 1
	for s.decoder.PeekKind() != ']' {
		item, err := s.item()
		if err != nil {
			return Part{}, err
		}
		if len(part.Items) < maxItems {
			part.Items = append(part.Items, item)
		}
	}
	_, err := s.decoder.ReadToken()
	part.Value = s.data[part.Offset:s.offset()]
	return part, err
}

func (s *splitter) item() (Item, error) {
	value, err := s.decoder.ReadValue()
	start := s.offset() - len(value)
	return Item{s.data[start:s.offset()], start}, err
}

// newDecoder reads data in place: jsontext does not copy from a bytes.Buffer.
func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), lenient()...)
}
