package bench

import (
	"fmt"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func BenchmarkGatewayRecall(b *testing.B) {
	gateway := rig.StartGateway(b, startProvider(b), startBroker(b), "--threshold=100000", "--wait=1m")
	steps := session{rounds: 4_000_000 / bytesPerRound, lines: 40, skills: 3}.steps()
	for _, format := range Formats() {
		history := compactNearTheEnd(b, gateway.URL, format, steps).body
		echoing := func(line string) []byte {
			return Continue(format, history, "echo", Tool("terminal", line, "command", `echo "`+line+`"`))
		}
		// Each search has a query of its own, since the gateway remembers answers.
		searches := 0
		searching := func() float64 {
			searches++
			body := echoing(fmt.Sprint("compactd_recall: order total rounding test ", searches))
			return prompt{format, body}.sending(b, gateway.URL, "extended")()
		}
		after := func(line string) func() float64 {
			body := Continue(format, echoing(line), "later", Say("So it was."), User("Go on."))
			return prompt{format, body}.sending(b, gateway.URL, "extended")
		}
		medians := allInTurns(15,
			searching,
			timing(1, roundTripping(b, input{data: history})),
			after("compactd_recall: order total rounding test"),
			after("nothing to search: order total rounding test"),
		)
		what := fmt.Sprintf("%.1f MB of %s", float64(len(history))/megabyte, format)
		report(
			figure{"A request with a search in " + what, "ms", medians[0], medians[1], "encoding/json", goal{most: 5}},
		)
		report(figure{"A later one that carries its answer", "ms", medians[2], medians[3], "without", goal{most: 1.1}})
	}
}
