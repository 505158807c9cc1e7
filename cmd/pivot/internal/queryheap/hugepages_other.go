//go:build !linux

package queryheap

func prepareHugePages() {}
