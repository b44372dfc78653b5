package transcript

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// Limits on a transcript. All are far beyond any model's window.
const (
	MaxBytes    = 128 << 20
	MaxMessages = 500_000
	// MaxBlocks counts texts, parts, calls and results. It lets every second message have both words and a call.
	MaxBlocks = 750_000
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
// Flaws that real transcripts have, such as orphan calls, are not errors. A shape that
// would be miscounted or damaged is one.
func Parse(data []byte, format Format) (*Transcript, error) {
	if err := CheckSize(len(data)); err != nil {
		return nil, err
	}
	return ParseAnySize(data, format)
}

// ParseAnySize is [Parse] for a caller with its own limit on bytes, such as one that removes images before a job.
func ParseAnySize(data []byte, format Format) (*Transcript, error) {
	return parser{maxBlocks: MaxBlocks}.parse(data, format)
}

// ParseOutput is [Parse] for what compactd has just written, whose own texts may take it past [MaxBlocks].
func ParseOutput(data []byte, format Format) (*Transcript, error) {
	return parser{maxBlocks: math.MaxInt}.parse(data, format)
}

// ParseStored is [Parse] for a transcript that was accepted once. It refuses no shape,
// so that what an earlier release archived or compacted still opens.
func ParseStored(data []byte, format Format) (*Transcript, error) {
	return parser{lenient: true, maxBlocks: math.MaxInt}.parse(data, format)
}

func (p parser) parse(data []byte, format Format) (*Transcript, error) {
	if len(rawjson.Trim(data)) == 0 {
		return nil, errors.New("the transcript is empty")
	}
	outline, err := rawjson.Split(data, MaxMessages+1, "messages", "input", "contents")
	if err != nil {
		return nil, err
	}
	list, err := findList(outline)
	if err != nil {
		return nil, err
	}

	rows := list.Items
	t := &Transcript{Format: format, source: data, body: outline.Members, listOffset: list.Offset}
	if format == "" {
		t.Format = detect(t.body, rows)
		// Converse was once read as Chat, and what was stored since names its format.
		if p.lenient && t.Format == Converse {
			t.Format = Chat
		}
	}
	t.syntax, err = syntaxOf(t.Format)
	if err != nil {
		return nil, err
	}
	if err := refuseBody(t); err != nil && !p.lenient {
		return nil, err
	}
	p.t = t
	if err := p.readRows(rows); err != nil {
		return nil, err
	}
	pairCalls(t)
	t.markSuperseded()
	t.openTurn = t.turnStart(len(t.Rows), func(*Block) bool { return false })
	t.opening = slices.IndexFunc(t.Rows, func(row *Row) bool { return row.Index >= t.Start && row.Role != RoleSystem })
	return t, nil
}

// findList locates the message list, in a body or bare.
func findList(outline rawjson.Outline) (rawjson.Part, error) {
	list := outline.Root
	if !list.IsArray() {
		list = outline.Members["messages"]
	}
	if list.IsNull() {
		list = outline.Members["input"]
	}
	if list.IsNull() {
		list = outline.Members["contents"]
	}
	stray := slices.IndexFunc(list.Items, func(row rawjson.Item) bool { return !row.IsObject() })
	switch {
	case !outline.Members["previous_response_id"].IsBlank():
		return list, heldByProvider(`the body has "previous_response_id"`)
	case !list.IsArray():
		return list, errors.New(`no messages: expected a JSON array of messages, ` +
			`or an object with a "messages", "input" or "contents" array`)
	case stray >= 0:
		return list, fmt.Errorf("message %d is not a JSON object", stray+1)
	case len(list.Items) > MaxMessages:
		return list, fmt.Errorf("the transcript has more than %d messages, which is the limit", MaxMessages)
	case len(list.Items) == 0:
		return list, errors.New("no messages: the list is empty")
	}
	return list, nil
}

// parser fills a transcript with rows and blocks. The transcript's syntax says how to read each.
type parser struct {
	t *Transcript
	// part holds the fields of the content part being read. Reusing it saves an allocation for each part.
	part fields
	// lenient turns off the refusal of shapes.
	lenient bool
	// knownRows counts the Responses items whose type is known.
	knownRows     int
	maxBlocks     int
	tooManyBlocks bool
}

func (p *parser) readRows(rows []rawjson.Item) error {
	p.t.Rows = make([]*Row, len(rows))
	p.t.Blocks = make([]*Block, 0, 2*len(rows))
	for _, member := range p.t.syntax.systemMembers {
		if err := p.readSystem(p.t.body[member].Item); err != nil {
			return fmt.Errorf("%s: %w", member, err)
		}
	}
	for i, item := range rows {
		row := &Row{Index: i, raw: item.Value, offset: item.Offset}
		p.t.Rows[i] = row
		if err := p.t.syntax.readRow(p, row); err != nil {
			return p.explain(row, err)
		}
		if len(row.Blocks) == 0 {
			p.add(row, Block{Kind: Text}) // so that even an empty row can be removed
		}
		if p.tooManyBlocks {
			return fmt.Errorf("the transcript has more than %d blocks (texts, parts, calls and results), "+
				"which is the limit", MaxBlocks)
		}
		if row.hasSettings {
			for _, b := range row.Blocks {
				b.Pinned = true
			}
		}
	}
	// The list has moved as it grew, and earlier rows would keep its old copies in memory.
	for _, row := range p.t.Rows {
		first := row.Blocks[0].Index
		row.Blocks = slices.Clip(p.t.Blocks[first : first+len(row.Blocks)])
	}
	return p.refuseRows()
}

// readSystem reads a system prompt that stands outside the list.
func (p *parser) readSystem(prompt rawjson.Item) error {
	if prompt.IsBlank() || p.t.system != nil {
		return nil
	}
	row := &Row{Index: -1, Role: RoleSystem, raw: prompt.Value, offset: prompt.Offset}
	p.t.system = row
	return p.t.syntax.readSystem(p, row, prompt.Value)
}

// explain places a row's error. If the row has a shape with a name, that says more than the error does.
func (p *parser) explain(row *Row, err error) error {
	var shape shapeError
	if errors.As(err, &shape) || errors.As(p.refuseRow(row), &shape) {
		return fmt.Errorf("message %d: %w", row.Index+1, shape)
	}
	return fmt.Errorf("message %d, read as %s: %w", row.Index+1, p.t.Format, err)
}

// add appends a block to the row being read, whose blocks are a window into the transcript's.
// Past the limit it only notes that there are too many.
func (p *parser) add(row *Row, block Block) {
	if len(p.t.Blocks) >= p.maxBlocks {
		p.tooManyBlocks = true
		return
	}
	block.Index = len(p.t.Blocks)
	block.Row = row
	block.answers = block.answers || block.Kind == Result
	if len(row.Blocks) > 0 {
		block.ResultNumber = row.Blocks[len(row.Blocks)-1].ResultNumber
	}
	if block.Kind == Result {
		block.ResultNumber++
	}
	p.t.Blocks = append(p.t.Blocks, new(block))
	row.answers = row.answers || block.answers
	row.Blocks = slices.Clip(p.t.Blocks[block.Index-len(row.Blocks):])
}
