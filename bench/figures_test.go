package bench

import (
	"fmt"
	"io"
	"runtime"
	"strconv"
	"text/tabwriter"
)

// figure is one row of the closing table.
type figure struct {
	measure, unit  string
	ours, baseline float64
	// against names the baseline; "" if there is none.
	against string
	goal    goal
}

// goal bounds a figure's ratio to its baseline. The zero value only reports.
type goal struct {
	least, most float64
	// faster inverts the ratio, so that less time reads as a larger number.
	faster bool
}

var figures []figure

func report(f figure) { figures = append(figures, f) }

func printFigures(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(
		table,
		"\n%s, %s/%s, %d cores\n\n",
		runtime.Version(),
		runtime.GOOS,
		runtime.GOARCH,
		runtime.NumCPU(),
	)
	_, _ = fmt.Fprintln(table, "MEASURE\tCOMPACTD\tBASELINE\tRATIO\tGOAL")
	for _, f := range figures {
		var baseline, ratio, verdict string
		if f.against != "" {
			baseline = fmt.Sprintf("%s %s (%s)", number(f.baseline), f.unit, f.against)
			ratio, verdict = f.goal.judge(f.ours / f.baseline)
		}
		_, _ = fmt.Fprintf(
			table,
			"%s\t%s %s\t%s\t%s\t%s\n",
			f.measure,
			number(f.ours),
			f.unit,
			baseline,
			ratio,
			verdict,
		)
	}
	_ = table.Flush() // there is nowhere else to say that printing failed
}

func (g goal) judge(ratio float64) (written, verdict string) {
	written = number(ratio) + "×"
	if g.faster {
		ratio = 1 / ratio
		written = number(ratio) + "× faster"
		if ratio < 1 {
			written = number(1/ratio) + "× slower"
		}
	}
	outcome := map[bool]string{true: "met", false: "MISSED"}
	switch {
	case g.least > 0:
		verdict = fmt.Sprintf("%g or more: %s", g.least, outcome[ratio >= g.least])
	case g.most > 0:
		verdict = fmt.Sprintf("%g or less: %s", g.most, outcome[ratio <= g.most])
	}
	return written, verdict
}

// number writes three digits, or all those of a large number.
func number(x float64) string {
	if x >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}
