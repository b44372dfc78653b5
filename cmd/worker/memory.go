package main

import (
	"os"
	"runtime/debug"
)

// tuneCollector lets a small heap grow and holds a large one down, unless the operator has chosen.
// By default, ordinary jobs would start a collection every few milliseconds.
func tuneCollector(bytesInFlight int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(bytesInFlight*5/2, 256<<20))
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}
