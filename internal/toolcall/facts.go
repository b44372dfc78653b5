package toolcall

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/secrets"
)

// smallResultBytes is the size up to which a result is restated, and not just described.
const smallResultBytes = 2400

// factsOf restates a small JSON result as key=value text within about limit bytes, or returns "" for any other.
// It leaves fields out whole, so that no id is parted from its values, and then ends in an ellipsis.
func factsOf(body []byte, limit int) string {
	if len(body) > smallResultBytes || !startsWithAny(body, "{", "[") || rawjson.Check(body) != nil {
		return ""
	}
	record := rawjson.Value(body)
	fields := fieldsOf(record)
	separator := separatorOf(record)
	size := len(strings.Join(fields, separator))
	all := len(fields)
	for size > limit && len(fields) > 1 {
		at := len(fields) - 1
		if record.IsObject() {
			at = leastNeeded(fields)
		}
		size -= len(fields[at]) + len(separator)
		fields = slices.Delete(fields, at, at+1)
	}
	if len(fields) < all && !slices.ContainsFunc(fields, isPayload) {
		fields = append(fields, payloadOf(record, limit-size))
	} else if len(fields) < all {
		fields = append(fields, "…")
	}
	const maskBytes = 40 // a mask may be longer than its secret
	return Excerpt(strings.Join(fields, separator), limit+maskBytes)
}

// isPayload is false for a field that says only that a request went well.
func isPayload(field string) bool {
	switch field {
	case "success=true", "ok=true", "isError=false", "error=false", `error=""`, "status=ok", "status=success",
		"status=200", "code=0", "code=200":
		return false
	}
	return true
}

// payloadOf restates the largest member of a record, as far as it fits.
func payloadOf(record rawjson.Value, limit int) string {
	var largest rawjson.Value
	for _, value := range record.Members() {
		if len(value) > len(largest) {
			largest = value
		}
	}
	if !largest.IsObject() && !largest.IsArray() {
		return Excerpt(plainValue(largest), max(limit, 1))
	}
	return factsOf(largest, limit)
}

// itemsOf counts the records of a JSON list, and gives the first field of each, which is most often its id.
// It returns "" for any other text.
func itemsOf(body []byte) string {
	const mostBytes, maxListedBytes = 16 << 10, 120
	if len(body) > mostBytes || !hasPrefix(body, "[{") || rawjson.Check(body) != nil {
		return ""
	}
	var firsts []string
	count := 0
	for element := range rawjson.Value(body).Elements() {
		count++
		for name, value := range element.Members() {
			firsts = append(firsts, string(name)+"="+plainValue(value))
			break
		}
	}
	return counted(count, "item", "items") + ", " + Excerpt(strings.Join(firsts, ", "), maxListedBytes)
}

// leastNeeded returns the longest field that has no id, or else the longest of all.
func leastNeeded(fields []string) int {
	weakest, weakestScore := 0, 0
	for i, field := range fields {
		score := len(field)
		if !strings.Contains(field, "id=") && !strings.Contains(field, "Id=") {
			score += smallResultBytes
		}
		if score >= weakestScore {
			weakest = i
			weakestScore = score
		}
	}
	return weakest
}

// fieldsOf writes an object's members, apart from null ones, or an array's elements.
func fieldsOf(container rawjson.Value) (fields []string) {
	for name, value := range container.Members() {
		if !value.IsNull() {
			fields = append(fields, string(name)+"="+plainValue(value))
		}
	}
	for element := range container.Elements() {
		fields = append(fields, plainValue(element))
	}
	return fields
}

func separatorOf(container rawjson.Value) string {
	if container.IsArray() {
		return ", "
	}
	return " "
}

func plainValue(value rawjson.Value) string {
	const maxValueBytes = 160
	switch {
	case value.IsObject():
		return "{" + strings.Join(fieldsOf(value), " ") + "}"
	case value.IsArray():
		return "[" + strings.Join(fieldsOf(value), ", ") + "]"
	case !value.IsString():
		return string(value)
	}
	text := value.Text()
	if len(text) > maxValueBytes {
		text = Excerpt(text, maxValueBytes)
	}
	if text == "" || strings.ContainsAny(text, " ,=\n\t\"") {
		return strconv.Quote(text)
	}
	return text
}

// shown is the outcome of a call that only looked: what a small result said, or how much a larger one held.
func shown(use Use, r report) Outcome {
	const maxFactBytes, maxQuotedBytes, maxPrintedBytes = 640, 320, 120
	quotable := maxQuotedBytes
	if use.has(isCommand) {
		quotable = maxPrintedBytes
	}
	if use.Effect == Lookup && r.skippedLines == 0 && len(r.body) > 0 {
		if facts := factsOf(r.body, maxFactBytes); facts != "" {
			return Outcome{Ending: Succeeded, Text: phrase(wordShowed, facts)}
		}
		if len(r.body) <= quotable {
			return Outcome{Ending: Succeeded, Text: phrase(wordShowed, quoteLines(r.body))}
		}
	}
	return Outcome{Ending: Succeeded, Text: phrase(wordOK, extentOf(r))}
}

// quoteLines puts a short text on one line, and marks where its lines ended.
func quoteLines(body []byte) string {
	masked := secrets.Mask(string(withoutColours(body)))
	lines := strings.FieldsFunc(masked, func(r rune) bool { return r == '\n' || r == '\r' })
	joined := strings.Join(lines, failureSeparator)
	return notes.Excerpt(joined, len(joined))
}

// extentOf says how much a result holds: "lines 1-200", "12 matches in 3 files" or "37 lines".
func extentOf(r report) string {
	lines := bytes.Count(r.body, []byte("\n")) + 1 + r.skippedLines
	if from, to := numberedRange(r.body, lines); to > from {
		return "lines " + strconv.Itoa(from) + "-" + strconv.Itoa(to)
	}
	if lines == 1 {
		const startBytes = 60
		return cmp.Or(itemsOf(r.body), Excerpt(r.body, startBytes))
	}
	if files := filesMatched(r.body); files > 0 && r.skippedLines == 0 {
		return counted(lines, "match", "matches") + " in " + counted(files, "file", "files")
	}
	return counted(lines, "line", "lines")
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// numberedRange returns the first and last line number of a listing that has no gaps. It may have a title.
func numberedRange(body []byte, lines int) (from, to int) {
	first, rest := firstLine(body)
	if lineNumber(first) == 0 {
		first, _ = firstLine(rest)
		lines--
	}
	_, last := lastLine(body)
	from = lineNumber(first)
	to = lineNumber(last)
	if from == 0 || to-from+1 != lines {
		return 0, 0
	}
	return from, to
}

// lineNumber returns the number that a listing puts before a line, or 0.
func lineNumber(line []byte) int {
	line = bytes.TrimLeft(line, " ")
	rest := bytes.TrimLeft(line, "0123456789")
	if len(rest) > 0 && !startsWithAny(rest, "\t", "→", "|", ":") {
		return 0
	}
	number, _ := strconv.Atoi(string(line[:len(line)-len(rest)])) // no digits give 0
	return number
}

// filesMatched counts the files in a search's output. It returns 0 unless every line is "path:number:text".
func filesMatched(body []byte) int {
	files := map[string]bool{}
	for line := range bytes.Lines(body) {
		path, rest, _ := bytes.Cut(line, []byte(":"))
		if !bytes.ContainsAny(path, "./") || bytes.IndexByte(path, ' ') >= 0 || lineNumber(rest) == 0 {
			return 0
		}
		if !files[string(path)] {
			files[string(path)] = true
		}
	}
	return len(files)
}
