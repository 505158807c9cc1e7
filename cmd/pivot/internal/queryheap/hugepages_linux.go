package queryheap

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"
)

// prepareHugePages asks for huge pages under the heap, on a system that gives them only to those who ask.
// A scan in a fresh process otherwise spends nearly half of its time in page faults.
//
// Go has no setting for this. So a block is allocated, advised and dropped untouched, and after the first
// collection the heap reuses its place.
func prepareHugePages() {
	mode, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	if err != nil || !bytes.Contains(mode, []byte("[madvise]")) {
		return
	}
	const blockBytes = 256 << 20
	_ = unix.Madvise(make([]byte, blockBytes), unix.MADV_HUGEPAGE) // small pages work too
}
