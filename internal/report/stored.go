package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/transcript"
)

// A job's input is gone from the queue once it is answered. Its result names each block by how it starts.

func changesOfStored(r *client.Result) (handoff string, changes []change, err error) {
	output, err := transcript.ParseStored(r.Transcript, transcript.Format(r.Format))
	if err != nil {
		return "", nil, err
	}
	for _, block := range r.Blocks {
		c := change{Block: block, Fate: "cut to a stub"}
		switch {
		case block.Phase == "":
			c.Fate = kept
		case block.TokensAfter == 0:
			c.Fate = "removed, but for what the handoff quotes"
		}
		changes = append(changes, c)
	}
	return findHandoff(output), changes, nil
}

// Text returns a result's handoff, and a line for each block that was removed or shortened.
func Text(r *client.Result) (string, error) {
	handoff, changes, err := changesOfStored(r)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", cmp.Or(handoff, "There is no handoff."))
	if len(changes) == 0 {
		text.WriteString("The result lists no blocks, since its event did not set the option explain.\n")
	}
	for _, c := range changes {
		if c.Fate != kept {
			fmt.Fprintf(&text, "message %d, %s: %d to %d tokens by %s: %q\n",
				c.Message, strings.TrimSpace(c.Tool+" "+c.Kind), c.TokensBefore, c.TokensAfter, c.Phase, c.Excerpt)
		}
	}
	return text.String(), nil
}
