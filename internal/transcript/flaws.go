package transcript

// Flaws counts what a provider could refuse a transcript for, by kind. An edit may leave a flaw but never add one.
func (t *Transcript) Flaws() map[string]int {
	flaws := map[string]int{}
	count := func(flaw string, found bool) {
		if found {
			flaws[flaw]++
		}
	}
	if at := t.systemRows(); at < len(t.Rows) {
		first := t.Rows[at]
		count("an opening turn that is not the user's", first.Role != RoleUser && first.Blocks[0].Kind != Anchor)
	}
	for i, row := range t.Rows {
		alternates := row.Role == RoleUser || row.Role == RoleAssistant && !t.syntax.itemized
		count("two rows of one role side by side", alternates && i > 0 && t.Rows[i-1].Role == row.Role)
		var calls, empty, afterText bool
		for _, b := range row.Blocks {
			count("a call without its result", b.Waiting())
			count("a result without its call", b.answers && b.Pair == nil)
			count("a result after text in its row", b.Kind == Result && afterText)
			count("an empty text block", b.raw != nil && b.Blank())
			calls = calls || b.Kind == Call
			empty = empty || b.raw == nil && b.Blank()
			afterText = afterText || b.Kind == Text
		}
		count("an empty message", empty && !calls)
	}
	return flaws
}
