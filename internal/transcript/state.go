package transcript

import "slices"

// markSuperseded finds the rows whose time is over: a system row that has cleared,
// and each item that holds only until the next of its type.
func (t *Transcript) markSuperseded() {
	userFollows := false
	laterTypes := map[string]bool{}
	for _, row := range slices.Backward(t.Rows) {
		isSuperseded := row.clears && userFollows
		if row.Blocks[0].newestOnly {
			kind := row.raw.Get("type").Text()
			isSuperseded = laterTypes[kind]
			laterTypes[kind] = true
		}
		if isSuperseded {
			for _, b := range row.Blocks {
				b.Superseded = true
				b.Pinned = false
			}
		}
		userFollows = userFollows || row.Role == RoleUser
	}
}

// Clears reports whether the row holds only until the next user row.
func (r *Row) Clears() bool { return r.clears }

// Shows reports whether the provider shows a block to the model. One that it does not show costs no tokens.
func (t *Transcript) Shows(b *Block) bool {
	precedesAnchor := b.Row.Index >= 0 && b.Row.Index < t.Start
	hasCleared := b.Row.clears && b.Superseded
	answersProgram := b.Kind == Result && b.Pair != nil && b.Pair.byProgram
	return !precedesAnchor && !hasCleared && !answersProgram
}

// EndsInTrigger reports whether the request asks the provider to compact it.
func (t *Transcript) EndsInTrigger() bool { return t.Rows[len(t.Rows)-1].isTrigger }
