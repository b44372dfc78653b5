package cli

import (
	"os"
	"runtime/debug"
)

// TuneGC lets a small heap grow and holds a large one down, unless GOGC or GOMEMLIMIT is set.
// With Go's defaults, ordinary jobs would start a garbage collection every few milliseconds.
func TuneGC(bytesInFlight int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(bytesInFlight*3, 256<<20))
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}
