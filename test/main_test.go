// Package test runs the built commands as separate processes, as a user would.
package test

import (
	"os"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

const example = "../examples/session.json"

func TestMain(m *testing.M) { os.Exit(rig.BuildAndRun(m, "..")) }

func talk(tag string) []byte { return Render("chat", User("Go."), Talk(tag, 12, 400)) }

// Where the spans of each stage stand in a trace.
const (
	prePassSpan   = "compact > publish compact.request.live > process compact.request.live"
	summarizeSpan = prePassSpan + " > publish compact.summarize.live > process compact.summarize.live"
)

// byPath keys spans by the names from their root down.
func byPath(spans []Span) map[string]Span {
	byID, paths := map[string]Span{}, map[string]Span{}
	for _, span := range spans {
		byID[span.ID] = span
	}
	for _, span := range spans {
		path := span.Name
		for parent := span.Parent; parent != ""; parent = byID[parent].Parent {
			path = byID[parent].Name + " > " + path
		}
		paths[strings.ReplaceAll(path, ".{tenant}.{job}", "")] = span
	}
	return paths
}
