// Package sysmem tells how much memory there is.
package sysmem

import (
	"cmp"
	"runtime/debug"

	"github.com/pbnjay/memory"
)

// Percent returns that share, in bytes, of the machine's memory, or of
// the Go runtime's memory limit if that is less.
func Percent(percent int) int64 {
	const assumed = 2 << 30 // where the system does not say
	total := cmp.Or(int64(memory.TotalMemory()), assumed)
	return min(total, debug.SetMemoryLimit(-1)) / 100 * int64(percent)
}
