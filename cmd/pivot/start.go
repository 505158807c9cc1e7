package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/pivotkit/pivotkit/internal/engine/funcs"
	"github.com/pivotkit/pivotkit/mdxparse"
)

// startQuickly is for a process that may answer one query and end, where starting
// is most of the time. The caller keeps the result alive.
func startQuickly() (headroom []byte) {
	go func() { // the grammar and the functions are built while the file opens
		_, _ = mdxparse.Parse("SELECT FROM Cube")
		funcs.Standard()
	}()
	if os.Getenv("GOGC") != "" {
		return nil
	}
	// A heap this small would be collected every few blobs read. The first
	// collection is put off, and the headroom, which is never touched and so takes
	// no memory, spaces out the later ones.
	const headroomBytes, firstHeapBytes = 24 << 20, 12 << 20
	usual := debug.SetGCPercent(-1)
	runtime.AddCleanup(new([64]byte), func(usual int) { debug.SetGCPercent(usual) }, usual)
	headroom = make([]byte, headroomBytes)
	const bytesPerPercent = 4 << 20 / 100 // of the heap at which the first collection is due
	debug.SetGCPercent((headroomBytes + firstHeapBytes + prepareHugePages()) / bytesPerPercent)
	return headroom
}
