package transcript

import (
	"errors"
	"fmt"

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
	root := rawjson.Trim(data)
	if len(root) == 0 {
		return nil, errors.New("the transcript is empty")
	}
	if err := rawjson.Check(data); err != nil {
		return nil, err
	}

	t := &Transcript{source: data}
	if err := t.findList(root); err != nil {
		return nil, err
	}
	rows, err := splitRows(t.list)
	if err != nil {
		return nil, err
	}
	if t.Format = format; format == "" {
		t.Format = detect(t.body, rows)
	}
	if t.dialect, err = dialectOf(t.Format); err != nil {
		return nil, err
	}
	if err := t.readRows(t.body[t.dialect.systemMember], rows); err != nil {
		return nil, err
	}
	t.pair()
	t.firstEdit = len(t.Blocks)
	return t, nil
}

// findList locates the message list, in a body or bare.
func (t *Transcript) findList(root rawjson.Value) error {
	if t.list = root; root.IsArray() {
		return nil
	}
	t.body = root.Map()
	if t.list = t.body["messages"]; t.list.IsNull() {
		t.list = t.body["input"]
	}
	switch {
	case !t.body["previous_response_id"].IsBlank():
		return errors.New(`the body has "previous_response_id", so the provider holds most of the transcript; send the whole input instead`)
	case !t.list.IsArray():
		return errors.New(`no messages: expected a JSON array of messages, or an object with a "messages" or "input" array`)
	}
	return nil
}

func splitRows(list rawjson.Value) ([]rawjson.Value, error) {
	var rows []rawjson.Value
	for row := range list.Elements() {
		switch {
		case !row.IsObject():
			return nil, fmt.Errorf("message %d is not a JSON object", len(rows)+1)
		case len(rows) == MaxMessages:
			return nil, fmt.Errorf("the transcript has more than %d messages, which is the limit", MaxMessages)
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil, errors.New("no messages: the list is empty")
	}
	return rows, nil
}

func (t *Transcript) readRows(system rawjson.Value, rows []rawjson.Value) error {
	t.rowSlab = make([]Row, len(rows))
	t.Rows = make([]*Row, len(rows))
	t.Blocks = make([]*Block, 0, 2*len(rows))
	if !system.IsBlank() {
		t.system = &Row{Index: -1, Role: RoleSystem}
		if err := t.readContent(t.system, system); err != nil {
			return fmt.Errorf("%s: %w", t.dialect.systemMember, err)
		}
	}
	for i, raw := range rows {
		row := &t.rowSlab[i]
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
	if len(t.blockSlab) == cap(t.blockSlab) {
		t.blockSlab = make([]Block, 0, min(128, 2*len(t.Rows)))
	}
	block.Index, block.Row, block.text = len(t.Blocks), row, block.source
	block.answers = block.answers || block.Kind == Result
	t.blockSlab = append(t.blockSlab, block)
	t.Blocks = append(t.Blocks, &t.blockSlab[len(t.blockSlab)-1])
	row.live++
	row.Blocks = t.Blocks[len(t.Blocks)-row.live : len(t.Blocks) : len(t.Blocks)]
}
