package toolcall

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkLongCommand describes one command at two sizes. Ten times the steps should take ten times as long.
func BenchmarkLongCommand(b *testing.B) {
	for _, c := range []struct{ name, step string }{
		{"relative cds", "cd sub && "},
		{"relative cds and reads", "cd d; cat a; "},
		{"one pipe", "cat a | "},
	} {
		for _, steps := range []int{400, 4000} {
			args := commandArgs(strings.Repeat(c.step, steps) + "cat a.go")
			b.Run(fmt.Sprint(c.name, "/", steps), func(b *testing.B) {
				for b.Loop() {
					if describe("bash", args).Effect != Read {
						b.Fatal("the command was not read to its end")
					}
				}
			})
		}
	}
}
