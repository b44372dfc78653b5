package toolcall

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/secrets"
)

// How much is quoted, in bytes: of one line, of a result that is small enough to quote whole, and of a report.
const lineBytes, smallBytes, reportBytes = 160, 280, 600

// lineBreak stands between the lines of a quotation.
const lineBreak = " ⏎ "

// quote picks the part of an output that a stub or the log repeats.
func quote(use Use, o Outcome, output string) string {
	switch {
	case o.IsClean() && (use.Effect == Read || use.Effect == Plan || use.Effect == Think):
		return "" // no line stands for a whole file
	case o.IsClean() && use.Effect == Write && !objects(output):
		return ""
	case use.Effect == Delegate && !isJSON(output):
		return Excerpt(output, reportBytes)
	case use.Effect == Delegate:
		return Excerpt(fieldsOf(rawjson.Value(output), reportBytes, 0), reportBytes)
	case !use.isCommand && isJSON(output):
		return Excerpt(fieldsOf(rawjson.Value(output), lineBytes, 0), smallBytes)
	case len(output) <= smallBytes:
		return joinLines(linesOf(output), smallBytes)
	case o.IsFailure():
		return joinLines(causeIn(linesOf(output)), lineBytes)
	case use.OnlyReads():
		return ""
	case use.isCommand:
		return joinLines(endOf(linesOf(output), o), lineBytes)
	}
	// A tool most often says what it did at the start of its answer, and gives an id at the start or the end.
	return Excerpt(output, lineBytes) + " " + lastWords(output)
}

func lastWords(output string) string {
	const mostBytes, searched = 100, 4 << 10
	end := secrets.Mask(output[max(0, len(output)-searched):])
	_, words, _ := strings.Cut(strings.ReplaceAll(end[max(0, len(end)-mostBytes):], "\n", " "), " ")
	return Excerpt(words, mostBytes)
}

// endOf returns the last line, and the one before it unless the last is long.
// If no exit code vouches for the command, an error just before them is not passed over.
func endOf(lines []string, o Outcome) []string {
	const searched = 12
	if end := lines[max(0, len(lines)-searched):]; o.Ending != Exited && slices.ContainsFunc(end, namesError) {
		return causeIn(end)
	}
	end := lines[max(0, len(lines)-2):]
	if len(end) == 2 && len(end[1]) > lineBytes {
		return end[1:]
	}
	return end
}

// linesOf returns the lines that say anything, without colours. Of a long output it takes only the two ends.
func linesOf(output string) []string {
	const endBytes = 16 << 10
	if strings.Contains(output, "PRIVATE KEY") {
		output = secrets.Mask(output) // one line of a key could not be recognised alone
	}
	if len(output) > 2*endBytes {
		_, end, _ := strings.Cut(output[len(output)-endBytes:], "\n")
		output = output[:endBytes] + "\n" + end
	}
	if strings.Contains(output, "\x1b") {
		output = ansi.Strip(output)
	}
	return slices.DeleteFunc(strings.Split(strings.ReplaceAll(output, "\r", "\n"), "\n"), func(line string) bool {
		return !strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	})
}

func joinLines(lines []string, bytesOfEach int) string {
	excerpts := make([]string, len(lines))
	for i, line := range lines {
		excerpts[i] = Excerpt(line, bytesOfEach)
	}
	return strings.Join(excerpts, lineBreak)
}

// causeIn returns the first two lines of a failure that name an error, and its last line.
func causeIn(lines []string) (cause []string) {
	for i, line := range lines {
		if len(cause) < 2 && namesError(line) || i == len(lines)-1 {
			cause = append(cause, line)
		}
	}
	return slices.Compact(cause)
}

func namesError(line string) bool {
	line = strings.TrimSpace(line[:min(len(line), lineBytes)])
	if hasAnyPrefix(line, "raise ", "except ", "throw ", `File "`, "at ", "if ", "return ", "ok ", "--- PASS", "✓") {
		return false // a line of a stack trace, or a test that passed
	}
	for field := range strings.FieldsSeq(line) {
		word := strings.TrimFunc(field, isNotLetter)
		switch strings.ToLower(word) {
		case "error", "fail", "failed", "fatal", "panic", "expected", "undefined", "denied", "refused", "rejected",
			"cannot":
			return true
		}
		if strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception") {
			return true
		}
	}
	return containsAny(line, "not found", "No such", "No space") || strings.HasPrefix(line, "E  ")
}

// fieldsOf writes JSON as name=value text, with at most so many bytes of each value. Short values
// come first, since those hold a record's ids, and a long one would push them out of the quotation.
func fieldsOf(container rawjson.Value, bytesOfEach, depth int) string {
	const shortBytes, mostLong, deepest = 80, 8, 4
	var short, long []string
	add := func(label string, value rawjson.Value) {
		isNested := value.IsObject() || value.IsArray()
		switch {
		case value.IsNull():
		case !isNested && len(value) <= shortBytes:
			short = append(short, label+plainValue(value, bytesOfEach))
		case len(long) > mostLong:
		case len(long) == mostLong, depth == deepest:
			long = append(long, "…")
		case isNested:
			opening, closing := string(value[:1]), string(value[len(value)-1:])
			long = append(long, label+opening+fieldsOf(value, bytesOfEach, depth+1)+closing)
		default:
			long = append(long, label+plainValue(value, bytesOfEach))
		}
	}
	for name, value := range container.Members() {
		add(string(name)+"=", value)
	}
	for element := range container.Elements() {
		add("", element)
	}
	return strings.Join(append(short, long...), " ")
}

func plainValue(value rawjson.Value, limit int) string {
	text := value.Scalar()
	if len(text) > limit {
		text = Excerpt(text, limit)
	}
	if text == "" || strings.ContainsAny(text, " ,=\n\t\"") {
		return strconv.Quote(text)
	}
	return text
}

// IsEndNotice reports whether a message is an agent's notice that something running has ended.
func IsEndNotice(text []byte) bool {
	const searched = 2000 // a warning that it is no user input may come first
	return containsAny(string(text[:min(len(text), searched)]), agents.Wordings().EndNotices...)
}

// noticeMarkup matches the tags of such a notice, and the element that only names a file of output.
var noticeMarkup = regexp.MustCompile(`<(?:output-file|tool-use-id)>[^<]*|</?[\w-]+>`)

// QuoteNotice quotes such a notice from where it starts, without its markup.
func QuoteNotice(text string) string {
	for _, start := range agents.Wordings().EndNotices {
		text = text[max(0, strings.Index(text, start)):]
	}
	return Excerpt(noticeMarkup.ReplaceAllString(text[:min(len(text), 4*reportBytes)], " "), reportBytes)
}
