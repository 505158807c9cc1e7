package queryheap

import (
	"os"
	"runtime"
	"runtime/metrics"
)

// Collector returns a function to call between statements. It frees the garbage of a large one, so that
// the next reuses its memory. The heap would otherwise grow to twice the cached columns, and touching new
// memory costs more than a collection of arrays that hold no pointers. It does nothing if GOGC is set.
func Collector() func() {
	const large = 2 << 20 // bytes, beside as many as a collection has to scan
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	var before uint64
	return func() {
		heap := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(heap)
		allocated := heap[0].Value.Uint64()
		if allocated-before > large+heap[1].Value.Uint64() {
			runtime.GC()
		}
		before = allocated
	}
}
