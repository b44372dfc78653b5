package notes

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
)

const (
	// version1Intro opened a handoff in format version 1.
	version1Intro = "A record of earlier turns that were compacted. It is background, not a new request."
	// Rounds that stay can otherwise pass for new work, or for one unbroken sequence.
	handoffIntro = version1Intro + " Calls below it may be from those turns, with others left out between them."
	reloadOnce   = "These skills are no longer loaded. One reload of each is enough, however often its marker appears."
)

// Handoff is the block at the front of a transcript that stands for what was removed.
type Handoff struct {
	// Summary must have passed through [CleanSummary].
	Summary  string
	Quotes   Quotes
	Log      Log
	Archived Archived
	Offer    Offer
	// Reloads are the calls for missing skills whose markers have no other place.
	Reloads []string
	// Rule and Snapshot are set only when the system prompt and the last user message do not take them.
	Rule     bool
	Snapshot string
}

// Merge joins what several handoffs say, oldest first.
func Merge(handoffs []Handoff) (h Handoff) {
	var summaries []string
	for _, later := range handoffs {
		if later.Summary != "" {
			summaries = append(summaries, later.Summary)
		}
		h.Quotes.Items = append(h.Quotes.Items, later.Quotes.Items...)
		h.Quotes.Omitted += later.Quotes.Omitted
		h.Log.merge(later.Log)
	}
	h.Summary = strings.TrimSpace(strings.Join(summaries, "\n\n"))
	return h
}

// Sections returns the parts that have anything to say.
func (h *Handoff) Sections() []string {
	instructions, messages := h.Quotes.sections()
	sections := []string{instructions, h.Summary, messages, h.Log.String(), h.Offer.String(), h.Archived.String()}
	var markers []string
	for _, reload := range h.Reloads {
		markers = append(markers, Marker(reload))
	}
	sections = append(sections, section(SkillsHeading+"\n"+reloadOnce, markers))
	if h.Rule {
		sections = append(sections, Rule)
	}
	return withoutEmpty(append(sections, h.Snapshot))
}

func withoutEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// section returns a heading with its lines, or "" if it has none.
func section(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(slices.Insert(lines, 0, heading), "\n")
}

// Frame returns the handoff that holds the sections.
func Frame(sections []string) string {
	pieces := []string{HandoffStart + "\n" + handoffIntro}
	for _, text := range sections {
		pieces = append(pieces, "\n\n", text)
	}
	return strings.Join(append(pieces, "\n"+HandoffEnd), "")
}

// FindHandoff reads the handoff, or another compactor's summary, that text
// starts with. One that stands later in a text is only being quoted, unless an agent merged it there.
func FindHandoff(text string) (Handoff, Span, bool) {
	from, start := agents.MergedSummary(text)
	start = len(text) - len(strings.TrimLeft(text[start:], " \r\n"))
	body, ours := strings.CutPrefix(text[start:], HandoffStart)
	if !ours && !agents.IsSummary(body) {
		return Handoff{}, Span{}, false
	}
	span := Span{From: from, To: len(text)}
	for _, closing := range append([]string{HandoffEnd}, agents.SummaryEnds()...) {
		if end := indexLine(body, closing, 0); end >= 0 {
			line := closing
			if closing != HandoffEnd {
				line, _, _ = strings.Cut(body[end:], "\n")
			}
			span.To = len(text) - len(body) + end + len(line)
			body = body[:end]
			break
		}
	}
	return readHandoff(body), span.withSeparator(text), true
}

var withoutIntro = strings.NewReplacer(handoffIntro, "", version1Intro, "")

// readHandoff cuts out each section that code wrote. What remains is the summary.
func readHandoff(body string) (h Handoff) {
	h.Quotes, body = cutQuotes(body)
	if found := FindSnapshots(body); len(found) > 0 {
		last := found[len(found)-1]
		h.Snapshot = last.String()
		body = body[:last.From] + body[last.To:]
	}
	if at := indexLine(body, Rule, 0); at >= 0 {
		body = body[:at] + body[at+len(Rule):]
	}
	log, body := cutSection(body, logPrefix)
	archived, body := cutSection(body, archiveHeading+"\nTo read")
	_, body = cutSection(body, offerHeading)
	h.Log = readLog(log)
	h.Archived = readArchived(archived)
	h.Summary, h.Reloads = CleanSummary(withoutIntro.Replace(body))
	return h
}

// cutSection takes out a section that runs from its heading to the next blank line.
func cutSection(body, heading string) (section, rest string) {
	at := indexLine(body, heading, 0)
	if at < 0 {
		return "", body
	}
	section, after, _ := strings.Cut(body[at:], "\n\n")
	return section, body[:at] + after
}

// CleanSummary makes a model's or another compactor's text safe to stand in a
// handoff. It takes out the markers, which only code may write, and returns their calls.
func CleanSummary(text string) (summary string, reloads []string) {
	var kept strings.Builder
	inSkills := false
	for line := range strings.Lines(text) {
		rest, calls := cutMarkers(line)
		reloads = append(reloads, calls...)
		bare := strings.Trim(rest, " \t\r\n-*`().")
		switch {
		case strings.HasPrefix(line, SkillsHeading):
			inSkills = true
		case bare == "" && len(rest) < len(line), bare == HandoffStart, bare == HandoffEnd:
			// Drop a line that held only markers, or only the start or end of a handoff.
		case inSkills && (bare == "" || strings.EqualFold(bare, "none") || strings.HasPrefix(line, reloadOnce)):
			// Drop the filler under the skills heading.
		default:
			inSkills = false
			kept.WriteString(rest)
		}
	}
	return IndentFrames(escapeMarkers(strings.TrimSpace(kept.String()))), reloads
}
