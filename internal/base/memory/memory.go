// Package memory counts the memory that a request takes, so that a server can
// refuse the request rather than run out.
package memory

import (
	"cmp"
	"context"
	"runtime/debug"

	system "github.com/pbnjay/memory"

	"github.com/pivotkit/pivotkit/internal/base/alloc"
)

// Reserve counts some bytes that the request of ctx is about to allocate. On a
// server it may wait until the request may have them, or fail with an error of
// the kind olap.ErrLimit. It also fails if ctx has ended.
func Reserve(ctx context.Context, bytes int64) error { return alloc.Reserve(ctx, bytes) }

// Percent returns that share, in bytes, of the machine's memory, or of
// the Go runtime's memory limit if that is less.
func Percent(percent int) int64 {
	const assumed = 2 << 30 // where the system does not say
	total := cmp.Or(int64(system.TotalMemory()), assumed)
	return min(total, debug.SetMemoryLimit(-1)) / 100 * int64(percent)
}
