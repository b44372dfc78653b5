package pipeline

// pruneOutputs turns old outputs into stubs until the target is reached.
func (j *job) pruneOutputs() {
	for _, b := range j.t.Blocks {
		if b.Row.Index >= j.tailRow() || j.reachedTarget() {
			return
		}
		if j.prunable(b) {
			j.stubOut(b, "")
		}
	}
}
