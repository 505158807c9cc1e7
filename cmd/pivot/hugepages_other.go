//go:build !linux

package main

func prepareHugePages() (garbageBytes int) { return 0 }
