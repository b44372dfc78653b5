// Package bench measures what compactd costs, each figure beside a baseline from the same run:
//
//	go test ./bench -bench . [-transcripts DIR]
//
// Every benchmark repeats its own work, and the run ends with one table.
package bench

import (
	"flag"
	"os"
	"testing"

	"github.com/compactd/compactd/internal/testkit/rig"
)

const root = ".."

func TestMain(m *testing.M) {
	if url := os.Getenv(echoVariable); url != "" {
		panic(serveEcho(url))
	}
	if url := os.Getenv(proxyVariable); url != "" {
		panic(serveProxy(url))
	}
	if err := flag.Set("test.benchtime", "1x"); err != nil {
		panic(err)
	}
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() == "" {
		os.Exit(m.Run())
	}
	code := rig.BuildAndRun(m, root)
	printFigures(os.Stdout)
	os.Exit(code)
}
