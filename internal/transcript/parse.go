package transcript

import (
	"errors"
	"fmt"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// Limits on a transcript. Both are far beyond any model's window.
const (
	MaxBytes    = 128 << 20
	MaxMessages = 500_000
)

// CheckSize refuses a transcript of more than [MaxBytes].
func CheckSize(bytes int) error {
	if bytes > MaxBytes {
		return fmt.Errorf("the transcript is larger than the limit of %d MiB", MaxBytes>>20)
	}
	return nil
}

// Parse reads a bare message array or a whole request body. An empty format is
// detected. The transcript points into data, which must not change afterwards.
//
// Flaws that real transcripts have, such as orphan calls, are not errors.
func Parse(data []byte, format Format) (*Transcript, error) {
	if err := CheckSize(len(data)); err != nil {
		return nil, err
	}
	if len(rawjson.Trim(data)) == 0 {
		return nil, errors.New("the transcript is empty")
	}
	outline, err := rawjson.Split(data, MaxMessages+1, "messages", "input")
	if err != nil {
		return nil, err
	}
	list, err := findList(outline)
	if err != nil {
		return nil, err
	}

	t, rows := &Transcript{source: data, body: outline.Members, list: list.Value}, list.Items
	if t.Format = format; format == "" {
		t.Format = detect(t.body, rows)
	}
	if t.dialect, err = dialectOf(t.Format); err != nil {
		return nil, err
	}
	if err := t.readRows(t.Setting(t.dialect.systemMember), rows); err != nil {
		return nil, err
	}
	t.pair()
	t.firstEdit = len(t.Blocks)
	return t, nil
}

// findList locates the message list, in a body or bare.
func findList(outline rawjson.Outline) (rawjson.Part, error) {
	list := outline.Root
	if !list.IsArray() {
		if list = outline.Members["messages"]; list.IsNull() {
			list = outline.Members["input"]
		}
	}
	stray := slices.IndexFunc(list.Items, func(row rawjson.Value) bool { return !row.IsObject() })
	switch {
	case !outline.Members["previous_response_id"].IsBlank():
		return list, errors.New(`the body has "previous_response_id", so the provider holds most of the transcript; send the whole input instead`)
	case !list.IsArray():
		return list, errors.New(`no messages: expected a JSON array of messages, or an object with a "messages" or "input" array`)
	case stray >= 0:
		return list, fmt.Errorf("message %d is not a JSON object", stray+1)
	case len(list.Items) > MaxMessages:
		return list, fmt.Errorf("the transcript has more than %d messages, which is the limit", MaxMessages)
	case len(list.Items) == 0:
		return list, errors.New("no messages: the list is empty")
	}
	return list, nil
}

func (t *Transcript) readRows(system rawjson.Value, rows []rawjson.Value) error {
	t.Rows = make([]*Row, len(rows))
	t.Blocks = make([]*Block, 0, 2*len(rows))
	if !system.IsBlank() {
		t.system = &Row{Index: -1, Role: RoleSystem}
		if err := t.readContent(t.system, system); err != nil {
			return fmt.Errorf("%s: %w", t.dialect.systemMember, err)
		}
	}
	for i, raw := range rows {
		row := t.rowSlab.next(&rowChunks)
		row.Index, row.raw, t.Rows[i] = i, raw, row
		if err := t.dialect.readRow(t, row); err != nil {
			return fmt.Errorf("message %d, read as %s: %w", i+1, t.Format, err)
		}
		if row.live == 0 {
			t.add(row, Block{Kind: Text}) // so that even an empty row can be removed
		}
	}
	return nil
}

func (t *Transcript) add(row *Row, block Block) {
	block.Index, block.Row, block.text = len(t.Blocks), row, block.source
	block.answers = block.answers || block.Kind == Result
	kept := t.blockSlab.next(&blockChunks)
	*kept, t.Blocks = block, append(t.Blocks, kept)
	row.live++
	row.Blocks = t.Blocks[len(t.Blocks)-row.live : len(t.Blocks) : len(t.Blocks)]
}
