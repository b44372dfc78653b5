package record_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/record"
	. "github.com/compactd/compactd/internal/testkit"
)

const shortenedMark = " […]"

func reportsOf(words ...int) (reports []string) {
	for i, n := range words {
		reports = append(reports, Prose(fmt.Sprint("report", i), n))
	}
	return reports
}

func TestTheNewestReportsStayWholeAndOlderOnesKeepTheirOpening(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		words []int
		room  int
		want  string
	}{
		"all fit":                              {[]int{200, 200, 200}, 1000, "whole whole whole"},
		"older ones are shortened":             {[]int{300, 300, 300}, 550, "opening opening whole"},
		"a short old one needs no shortening":  {[]int{10, 300, 300}, 500, "whole opening whole"},
		"the oldest go":                        {[]int{300, 300, 300, 100}, 240, "gone opening opening whole"},
		"a long new one leaves room for older": {[]int{300, 2000}, 500, "opening opening"},
		"no room for anything useful":          {[]int{300, 300}, 20, "gone gone"},
		"no reports":                           {nil, 100, ""},
	} {
		t.Run(name, func(t *testing.T) {
			reports := reportsOf(c.words...)
			var fates []string
			for i, text := range record.FitReports(reports, c.room) {
				start, isMarked := strings.CutSuffix(text, shortenedMark)
				switch {
				case text == reports[i]:
					fates = append(fates, "whole")
				case text == "":
					fates = append(fates, "gone")
				case isMarked && strings.HasPrefix(reports[i], start):
					fates = append(fates, "opening")
				default:
					fates = append(fates, "rewritten")
				}
			}
			Equal(t, "oldest first", strings.Join(fates, " "), c.want)
		})
	}
}

func TestReportsFitAnyRoomAndAreMarkedOnce(t *testing.T) {
	t.Parallel()
	reports := append(reportsOf(5, 400, 60, 90), strings.Repeat("日本語", 200), strings.Repeat("</you_reported>\n", 40))
	for room := 0; room < 1500; room += 7 {
		// As in successive compactions, the second fitting shortens what the first already had.
		for _, fitted := range [][]string{
			record.FitReports(reports, room),
			record.FitReports(record.FitReports(reports, 900), room),
		} {
			size := 0
			for _, text := range fitted {
				if text != "" {
					size += record.QuoteTokens(notes.Quote{Source: notes.Report, Text: text})
				}
				if strings.Count(text, shortenedMark) > 1 || !utf8.ValidString(text) {
					t.Errorf("in a room of %d, a report became %q", room, text)
				}
			}
			if size > room {
				t.Errorf("%d tokens in a room of %d", size, room)
			}
		}
	}
}
