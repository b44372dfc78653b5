package archive

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/compactd/compactd/internal/transcript"
)

// Recall returns the text that a reference refers to.
func Recall(ctx context.Context, from Reader, ref Ref) (string, error) {
	t, err := load(ctx, from, ref.ID)
	if err != nil {
		return "", err
	}
	if ref.To > len(t.Rows) {
		return "", fmt.Errorf("%s is %w: that archive has %d messages", ref, ErrBadRef, len(t.Rows))
	}
	var text strings.Builder
	results := 0
	for _, row := range t.Rows[ref.From-1 : ref.To] {
		for _, b := range row.Blocks {
			if b.Kind == transcript.Result {
				results++
				if results == ref.Result {
					return content(b), nil
				}
			}
			if body := content(b); body != "" && ref.Result == 0 {
				fmt.Fprintf(&text, "[message %d: %s]\n%s\n", row.Index+1, label(b), body)
			}
		}
	}
	if ref.Result > 0 {
		return "", fmt.Errorf("%s is %w: that message has %d results", ref, ErrBadRef, results)
	}
	return text.String(), nil
}

func load(ctx context.Context, from Reader, id string) (*transcript.Transcript, error) {
	piece, err := from.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("archive %s: %w", id, err)
	}
	t, err := transcript.ParseStored(piece.Data, piece.Format)
	if err != nil {
		return nil, fmt.Errorf("archive %s: %w", id, err)
	}
	t.Measure()
	return t, nil
}

func content(b *transcript.Block) string {
	const onlyByRestore = "(not text; only a restore brings it back)"
	switch {
	case b.Kind == transcript.Media, b.Kind == transcript.Opaque, b.Kind == transcript.Anchor:
		return onlyByRestore
	case b.Attachments > 0:
		return b.Text() + "\nAn attachment: " + onlyByRestore
	}
	return b.Text()
}

func label(b *transcript.Block) string {
	if b.Kind == transcript.Text {
		return [...]string{"system", "user", "assistant", "tool"}[b.Row.Role]
	}
	return strings.TrimSpace(b.Kind.String() + " " + b.Tool)
}

// Page returns up to limit characters from an offset, and how many come after them.
func Page(text string, offset, limit int) (page string, more int) {
	skip := func(text string, characters int) string {
		for ; characters > 0 && text != ""; characters-- {
			_, size := utf8.DecodeRuneInString(text)
			text = text[size:]
		}
		return text
	}
	text = skip(text, offset)
	rest := skip(text, limit)
	return text[:len(text)-len(rest)], utf8.RuneCountInString(rest)
}
