package toolcall

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

const maxConclusionBytes = 520

// reported is the outcome of a call that brought back another agent's report.
func reported(body []byte) Outcome {
	text := conclusionsIn(body)
	if text == "" {
		text = receipt(body)
	}
	return Outcome{Ending: Succeeded, Text: phrase(wordReported, text)}
}

// conclusionsIn returns what a report concludes. JSON may hold the reports of several agents, each after its id.
func conclusionsIn(body []byte) string {
	if !hasPrefix(body, "{") || rawjson.Check(body) != nil {
		const endBytes = 300 // an agent's id follows its report
		_, end := firstLine(body[max(0, len(body)-endBytes):])
		return withIDs(conclusionOf(string(body), maxConclusionBytes), end)
	}
	const most = 4
	reports := reportsIn(body, "", 0)
	var conclusions []string
	for _, r := range reports[:min(len(reports), most)] {
		share := maxConclusionBytes / min(len(reports), most)
		conclusions = append(conclusions, phrase(r.label, conclusionOf(r.text, share)))
	}
	if len(reports) > most {
		conclusions = append(conclusions, "…")
	}
	return strings.Join(conclusions, failureSeparator)
}

// labelledReport is a report with its agent's id, and the key under which it stood, such as "completed".
type labelledReport struct{ label, text string }

func reportsIn(value rawjson.Value, agent string, depth int) (reports []labelledReport) {
	const deepest, shortestReport, maxLabelBytes = 4, 80, 80
	if depth > deepest {
		return nil
	}
	for element := range value.Elements() {
		reports = append(reports, reportsIn(element, agent, depth+1)...)
	}
	for name, member := range value.Members() {
		switch {
		case isID(nil, name):
			reports = append(reports, reportsIn(member, string(name), depth+1)...)
		case !member.IsString():
			reports = append(reports, reportsIn(member, agent, depth+1)...)
		case len(member) >= shortestReport:
			label := Excerpt(agent+" "+string(name), maxLabelBytes)
			reports = append(reports, labelledReport{label, member.Text()})
		case hasPrefix(name, "agent") && isID(name, member.Inner()):
			agent = member.Text()
		}
	}
	return reports
}

var (
	markdownLink = regexp.MustCompile(`\[([^\]\n]+)\]\([^)\n]+\)`)
	// conclusionTitles head the part of a report that matters most.
	conclusionTitles = []string{
		"summary", "executive summary", "conclusion", "conclusions", "verdict", "bottom line", "tl;dr", "root cause",
		"findings", "key findings", "answer",
	}
)

// conclusionOf quotes a report from its summary, or else from its start, without markup and code.
func conclusionOf(report string, limit int) string {
	var lines []string
	from := -1
	inCode := false
	for line := range strings.Lines(report) {
		line = strings.TrimSpace(line)
		isFence := strings.HasPrefix(line, "```")
		inCode = inCode != isFence
		if isFence && inCode {
			lines = append(lines, "…")
		}
		if isFence || inCode || !isContent([]byte(line)) || len(lines) == 0 && IsAnnouncement(line) {
			continue
		}
		line = strings.TrimLeft(line, "# ")
		const longestTitle = 24
		if from < 0 && len(line) < longestTitle &&
			slices.Contains(conclusionTitles, strings.ToLower(strings.Trim(line, "*:"))) {
			from = len(lines)
		}
		lines = append(lines, line)
	}
	text := strings.Join(lines[max(0, from):], " ")
	text = text[:min(len(text), 3*limit)]
	wasCut := len(text) == 3*limit
	if strings.Contains(text, "](") {
		text = markdownLink.ReplaceAllString(text, "$1")
	}
	text = Excerpt(strings.ReplaceAll(text, "**", ""), limit)
	if wasCut && !strings.HasSuffix(text, "…") {
		text += "…"
	}
	return text
}

// IsAnnouncement reports whether a short text only says what its writer will do next.
func IsAnnouncement(text string) bool {
	var buffer lineBuffer
	lower := buffer.lower([]byte(text[:min(len(text), len(buffer))]))
	const openingBytes = 60
	return len(text) <= 2*len(buffer) && announcements.index(lower[:min(len(lower), openingBytes)]) >= 0
}

var announcements = newPhraseSet(
	"let me", "let's", "let’s", "i'll", "i’ll", "i will", "i'm ", "i’m ", "i am ", "i need to", "i should",
	"we need to", "we'll", "i want to", "now i have", "i now have", "i can look", "i can help",
	"i can check", "this will ",
)

// noticedReport returns the conclusion of the report that a notice carries, or "".
func noticedReport(notice []byte) string {
	if _, rest, ok := bytes.Cut(notice, []byte("<result>")); ok {
		report, _, _ := bytes.Cut(rest, []byte("</result>"))
		return conclusionOf(string(report), maxConclusionBytes)
	}
	_, rest := firstLine(bytes.TrimSpace(notice))
	if record := rawjson.First(rest); record.IsObject() {
		return conclusionsIn(record)
	}
	return ""
}
