package agents

import (
	"bytes"
	"slices"
	"strings"
)

// Kind is what a stretch of text is, when an agent has mixed its own with the user's or a tool's.
type Kind uint8

// The kinds. Whatever is not recognised is one of the first two, and so is kept.
const (
	// Words are a person's.
	Words Kind = iota
	// Instruction is a standing rule, or any other injected text that is not known to be disposable.
	Instruction
	// MidTurnWords are a person's too, but add to the request in progress.
	MidTurnWords
	// Notice is injected text that is known to be disposable.
	Notice
	// Attachment is a file or a selection that the user attached to a message. It is disposable once that is answered.
	Attachment
	// SkillText is the body of one or more skills.
	SkillText
)

// Segment is a stretch of text of one kind, with the tags that the agent put around it.
type Segment struct {
	Kind Kind
	Text string
	// Topic is equal for instructions of which the later replaces the earlier.
	Topic string
	// Series is equal for instructions that open alike, and may be copies of one that is injected again and again.
	Series string
	// Reloads are the calls that load the skills in a SkillText.
	Reloads []ReloadCall
}

// injection describes text that an agent adds to a message or to a result.
type injection struct {
	// start opens it and end closes it. With no end, it runs to the end of the text.
	start, end string
	kind       Kind
	// brief means that, having no end, it stops at the bracket that closes its first, or else with its paragraph.
	brief bool
	// newestWins means that it replaces any earlier one with the same first line.
	newestWins bool
	// appended means that the agent also puts it at the end of a tool's result.
	appended bool
	// refine, if set, tells more from the content. It may divide the text into several segments.
	refine func(Segment) []Segment
}

// cut takes the injection off the front of text, if it is there and is closed.
func (in *injection) cut(text string) (segments []Segment, rest string, found bool) {
	if !strings.HasPrefix(text, in.start) {
		return nil, text, false
	}
	length := len(text)
	if in.brief {
		length = briefLength(text)
	}
	if in.end != "" {
		at := strings.Index(text, in.end)
		if at < 0 {
			return nil, text, false
		}
		length = at + len(in.end)
	}
	segment := Segment{Kind: in.kind, Text: text[:length], Topic: text[:length]}
	if in.newestWins {
		segment.Topic = firstLine(segment.Text)
		if segment.Topic == segment.Text {
			segment.Topic = in.start
		}
	} else if in.kind == Instruction {
		segment.Series = SeriesOf(segment.Text)
	}
	if in.refine != nil {
		return in.refine(segment), text[length:], true
	}
	return []Segment{segment}, text[length:], true
}

func briefLength(text string) int {
	depth := 0
	for at := 0; at < len(text) && text[0] == '['; at++ {
		switch text[at] {
		case '[':
			depth++
		case ']':
			depth--
		}
		if depth == 0 {
			return at + 1
		}
	}
	paragraph, _, _ := strings.Cut(text, "\n\n")
	return len(paragraph)
}

func cutInjection(text string) (segments []Segment, rest string, found bool) {
	for i := range known.injections {
		segments, rest, found = known.injections[i].cut(text)
		if found {
			break
		}
	}
	return segments, rest, found
}

// Split divides the text of a message into the injections that it starts with, and the rest.
// The rest is one segment of Words, since a person may quote anything.
func Split(text string) []Segment {
	var all []Segment
	for {
		trimmed := strings.TrimLeft(text, " \t\r\n")
		if trimmed == "" {
			return all
		}
		segments, rest, found := cutInjection(trimmed)
		if !found && all == nil {
			return []Segment{{Kind: Words, Text: text}}
		}
		if !found {
			return append(all, Segment{Kind: Words, Text: trimmed})
		}
		all = append(all, segments...)
		text = rest
	}
}

// HasWords reports whether a person wrote any of a message.
func HasWords(text string) bool {
	return !IsSummary(text) && slices.ContainsFunc(Split(text), func(s Segment) bool { return s.Kind == Words })
}

// Within returns the injections that start a later line of a text, as they do once two messages were joined.
func Within(text string) []Segment {
	var opensLine [256]bool
	for line := range strings.Lines(text) {
		opensLine[line[0]] = true
	}
	var all []Segment
	for i := range known.injections {
		in := &known.injections[i]
		if in.kind == Notice || in.kind == Attachment || !opensLine[in.start[0]] { // most texts then need no search
			continue
		}
		for rest := text; ; {
			at := strings.Index(rest, "\n"+in.start)
			if at < 0 {
				break
			}
			segments, after, found := in.cut(rest[at+1:])
			if !found {
				break
			}
			all = append(all, segments...)
			rest = after
		}
	}
	return all
}

// maxAfterAppended is how much text may follow an appended injection, such as a notice that is not known.
const maxAfterAppended = 400

// MayHaveAppended is a quick test for [CutAppended].
func MayHaveAppended(result []byte) bool {
	const searched = maxAfterAppended + 100 // room too for the closing tag
	result = bytes.TrimSpace(result)
	end := result[max(0, len(result)-searched):]
	for i := range known.injections {
		in := &known.injections[i]
		if in.appended && containsAnyBytes(end, []string{in.end}) && containsAnyBytes(result, []string{in.start}) {
			return true
		}
	}
	return false
}

// Appendable returns the end of a result, from just before the first place where an injection could
// start. [CutAppended] finds the same in it as in the whole result, which then need not be copied.
func Appendable(result []byte) []byte {
	before := result
	for i := range known.injections {
		if in := &known.injections[i]; in.appended {
			if at := bytes.Index(result, []byte(in.start)); at >= 0 && at < len(before) {
				before = result[:at]
			}
		}
	}
	// The byte before the line breaks keeps a tag in the middle of a line from seeming to start one.
	return result[max(0, len(bytes.TrimRight(before, "\r\n"))-1):]
}

// CutAppended divides a result into what the tool returned and what the agent appended to
// that. Only the end counts: the same tags in the middle of a file or a page are its content.
func CutAppended(result string) (output string, appended []Segment) {
	output = result
	starts := slices.Repeat([]int{len(result)}, len(known.injections))
	for {
		at, in := lastAppended(strings.TrimRight(output, " \t\r\n"), starts)
		if in == nil {
			slices.Reverse(appended)
			return output, appended
		}
		segments, _, _ := in.cut(output[at:])
		slices.Reverse(segments)
		appended = append(appended, segments...)
		output = strings.TrimRight(output[:at], "\r\n")
	}
}

// lastAppended finds the injection that a text ends with, or returns nil. Starts holds where each
// kind last starts in a longer version of the text, so that no stretch is searched twice.
func lastAppended(text string, starts []int) (start int, last *injection) {
	start = -1
	for i := range known.injections {
		in := &known.injections[i]
		if !in.appended || !strings.Contains(text[max(0, len(text)-maxAfterAppended-len(in.end)):], in.end) {
			continue
		}
		if starts[i] > 0 && starts[i]+len(in.start) > len(text) {
			starts[i] = strings.LastIndex(text, "\n"+in.start) + 1
		}
		at := starts[i]
		if !strings.HasPrefix(text[at:], in.start) {
			continue
		}
		_, after, closed := strings.Cut(text[at:], in.end)
		reachesEnd := in.end == "" || closed && len(after) <= maxAfterAppended
		if reachesEnd && at > start {
			start = at
			last = in
		}
	}
	return start, last
}

// elements describes injections that are each one XML element with no attributes.
func elements(kind Kind, names ...string) (list []injection) {
	for _, name := range names {
		list = append(list, injection{start: "<" + name + ">", end: "</" + name + ">", kind: kind})
	}
	return list
}

// notices describes brief notices, each by its opening.
func notices(starts ...string) (list []injection) {
	for _, start := range starts {
		list = append(list, injection{start: start, kind: Notice, brief: true})
	}
	return list
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// between returns the text from the first start up to the next end, or "" if either is missing.
func between(text, start, end string) string {
	_, rest, _ := strings.Cut(text, start)
	inner, _, closed := strings.Cut(rest, end)
	if !closed {
		return ""
	}
	return inner
}
