// Package queryheap prepares the heap of "pivot query", a process that may answer one query and end.
//
// It does so when it is imported. It needs few packages, and so is initialized before the large
// libraries, whose variables alone would start a collection before main runs.
package queryheap

import (
	"os"
	"runtime"
	"runtime/debug"
)

// A heap this small would be collected every few blobs read. The headroom, which is never
// touched and so takes no memory, spaces the collections out.
const headroomBytes = 24 << 20

var headroom []byte //nolint:unused // it only has to stay reachable

// IsQuery reports whether the arguments of a command line are those of "pivot query".
func IsQuery(args []string) bool { return len(args) > 0 && args[0] == "query" }

func init() {
	if !IsQuery(os.Args[1:]) || os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(-1)
	headroom = make([]byte, headroomBytes)
	prepareHugePages()
	runtime.GC() // counts the headroom and frees the huge pages, while there is next to nothing to mark
	debug.SetGCPercent(usual)
}
