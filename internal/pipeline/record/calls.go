package record

import (
	"cmp"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// addCall lists a call, and each file that it touched. The block gone is the call if that was
// removed, or its result if only that was stubbed. A stubbed call is still in the
// transcript, so its entry exists only to list the result's names under.
func (c *collector) addCall(call *analysis.Call, gone *transcript.Block, recency float32) entryID {
	if id := c.entryOfCall[call.Index]; id != noEntry {
		return id
	}
	outcome := c.state.outcome(call)
	entry := entryOf(call, outcome, c.archive)
	size := call.Block.OriginalTokens + cmp.Or(call.Block.Pair, call.Block).OriginalTokens
	calls := 1
	if gone != call.Block {
		calls = 0
		recency = 0
	}
	c.addFiles(call, outcome, entry, recency, size)

	key := c.state.keys[call.Index]
	isFile := entry.Section == notes.Changed || entry.Section == notes.Read
	switch {
	case call.Effect == toolcall.Think && calls > 0:
		entry = thoughtEntry(call, entry)
		key = entry.Subject
	case entry.Section == notes.Reports && calls > 0:
		key = entry.Outcome // the call that started an agent, a wait for it and a notice may all bring one report
	case isFile && len(call.Paths) == 1:
		entry.Subject = pathSubject(c.paths.resolve(call.Paths[0]))
		key = entry.Subject
	case isFile:
		// Its names could be from any of the files, so they go under the call.
		entry = notes.Entry{Section: notes.Others, Subject: call.Label(), Recall: entry.Recall}
		recency = 0
		calls = 0
	case c.pollsListedCall(call):
		entry = withoutVerdict(entry)
		recency = 0
	case c.isObsolete(entry.Section, attempt{key, call.Use, outcome, call.Index}):
		entry, key = asHistory(entry, key, call.Use)
		recency = 0
	case calls == 0:
		entry = withoutVerdict(entry)
	case entry.Section == notes.Facts && c.loadsSkill(call):
		entry = withoutVerdict(entry) // a part of a skill, or word that it is loaded, would pass for the skill
	case entry.Section == notes.Facts:
		entry = c.dated(entry, call.Index)
	case !outcome.Finished():
		key += outcome.Text // it does not replace the verdict of an earlier attempt
	}
	if handle := c.session.Outcome(call).Handle; handle != "" && calls > 0 {
		c.started[handle] = true
	}
	worth := worthOf(entry)
	if call.NeedsReceipt() {
		worth = max(worth, sectionWorth[notes.Changed]) // it cannot simply be read again
	}
	c.entryOfCall[call.Index] = c.ledger.addAs(key, entry, worth*recency, calls, size)
	return c.entryOfCall[call.Index]
}

// addFiles lists the files that a call changed, and those that it read if they are several.
func (c *collector) addFiles(call *analysis.Call, outcome toolcall.Outcome, of notes.Entry, recency float32, size int) {
	add := func(entry notes.Entry, paths []string) {
		entry.Recall = of.Recall
		for _, path := range paths {
			entry.Subject = pathSubject(c.paths.resolve(path))
			c.ledger.add(entry, worthOf(entry)*recency, size)
		}
	}
	isOneWrite := of.Section == notes.Changed && len(call.Paths) == 1
	if entry, changed := changedEntry(call.Use, outcome); changed && !isOneWrite {
		add(entry, call.Changed)
	}
	if of.Section == notes.Read && len(call.Paths) > 1 {
		add(of, call.Paths)
	}
}

// pollsListedCall reports whether what a call saw is listed with the call that it polls.
func (c *collector) pollsListedCall(call *analysis.Call) bool {
	return call.Effect == toolcall.Run && len(call.Handles) == 1 && c.started[call.Handles[0]]
}

// asHistory returns the entry and the key of a superseded call. The earlier runs of
// a program are kept apart from its last, or their errors would be listed among its names.
func asHistory(entry notes.Entry, key string, use toolcall.Use) (notes.Entry, string) {
	entry = withoutVerdict(entry)
	if use.Program != "" {
		entry.Outcome = repeated
		key += repeated
	}
	return entry, key
}

// saysNothing reports whether an entry is worth listing only for its names.
func saysNothing(entry notes.Entry) bool {
	return entry.Section == notes.Others && (entry.Outcome == "" || entry.Outcome == repeated)
}

// isObsolete reports whether a later call has said all that an attempt's outcome did.
func (c *collector) isObsolete(section notes.Section, a attempt) bool {
	isLeftRunning := section == notes.Running && a.use.Effect == toolcall.Run && a.use.Program != ""
	return (isLeftRunning || isVerdict(section, a.outcome)) && c.state.isSuperseded(a)
}

// isVerdict reports whether trying a call again makes its outcome obsolete, as it does not a receipt or a report.
func isVerdict(section notes.Section, outcome toolcall.Outcome) bool {
	return !section.MayHaveActed() && section != notes.Reports &&
		(section != notes.Others || outcome.Ending != toolcall.Succeeded)
}

// loadsSkill reports whether a lookup is for a skill. A tool of unknown effect counts as a lookup for no other reason.
func (c *collector) loadsSkill(call *analysis.Call) bool {
	result := c.session.Of(cmp.Or(call.Block.Pair, call.Block))
	return result.Skill != nil || result.SharesSkills || toolcall.UseOfLabel(call.Label()).Effect == toolcall.Unknown
}

// dated marks a fact that a later action may have changed: one that was given the lookup's arguments.
func (c *collector) dated(entry notes.Entry, position int) notes.Entry {
	const mark = "(before a later action on it) "
	_, arguments, _ := strings.Cut(entry.Subject, " ")
	if !strings.HasPrefix(entry.Outcome, mark) && c.state.isActedOn(arguments, position) {
		entry.Outcome = mark + entry.Outcome
	}
	return entry
}

func withoutVerdict(entry notes.Entry) notes.Entry {
	entry.Section = notes.Others
	entry.Outcome = ""
	return entry
}

func worthOf(entry notes.Entry) float32 {
	if entry.Outcome == perhaps {
		return sectionWorth[notes.Read]
	}
	switch {
	case saysNothing(entry):
		return 0
	case entry.Section == notes.Facts && toolcall.UseOfLabel(entry.Subject).IsCommand():
		return sectionWorth[notes.Others] // what a shell showed is soon out of date, and cheap to see again
	}
	return sectionWorth[entry.Section]
}

// revised brings an entry of an earlier handoff up to date, and returns its key in the ledger.
func (c *collector) revised(entry notes.Entry) (notes.Entry, string) {
	entry.Subject = secrets.Mask(entry.Subject)
	entry.Outcome = secrets.Mask(entry.Outcome)
	if entry.Section == notes.Changed || entry.Section == notes.Read || entry.Outcome == perhaps {
		entry.Subject = c.paths.resolve(entry.Subject)
		return entry, entry.Subject
	}
	switch entry.Section {
	case notes.Notes:
		return entry, entry.Subject
	case notes.Reports:
		return entry, entry.Outcome
	case notes.Facts:
		entry = c.dated(entry, beforeAll)
	}
	key := keyOfLabel(entry.Subject)
	if entry.Outcome == repeated {
		return entry, key + repeated
	}
	outcome := toolcall.Recorded(entry.Subject, entry.Outcome)
	switch {
	case entry.Outcome == "":
	case entry.Section == notes.Actions, entry.Section == notes.Running:
		use := toolcall.UseOfLabel(entry.Subject)
		if entry.Section == notes.Actions && outcome.Ending == toolcall.Succeeded {
			use.Effect = toolcall.Act
		} else if entry.Section == notes.Actions {
			use.Effect = toolcall.Unknown
		}
		outcome = c.state.follow(use, outcome, beforeAll)
		entry.Section = sectionOf(use, outcome)
		entry.Outcome = cmp.Or(outcome.Report(), outcome.Cause())
	case entry.Section == notes.Others:
		entry.Outcome = outcome.Text
	}
	if entry.Section == notes.Running && outcome.Handle != "" {
		c.started[outcome.Handle] = true
	}
	use := toolcall.UseOfLabel(entry.Subject)
	if isCut(entry.Subject) {
		use.Runs = nil // the part that failed may be the one that was cut
	}
	if c.isObsolete(entry.Section, attempt{key, use, outcome, beforeAll}) {
		return asHistory(entry, key, use)
	}
	return entry, key
}
