//go:build !linux

package queryheap

func prepareHugePages() (garbageBytes int) { return 0 }
