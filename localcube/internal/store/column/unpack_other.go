//go:build !amd64 || purego

package column

func unpack(dst []uint32, src []byte, width int, most uint32) { unpackPortable(dst, src, width, most) }
