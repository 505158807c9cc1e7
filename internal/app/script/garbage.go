package script

import (
	"runtime"
	"runtime/metrics"
)

// collectBetweenStatements frees the garbage of earlier statements, if there is much, so that the next one reuses
// its memory. The heap would otherwise grow to twice the cached columns, and touching new memory costs
// more than a collection of arrays that hold no pointers.
func collectBetweenStatements() {
	const much = 16 << 20
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	used := heap[0].Value.Uint64()
	live := heap[1].Value.Uint64()
	scanned := heap[2].Value.Uint64()
	if used > live+much+scanned {
		runtime.GC()
	}
}
