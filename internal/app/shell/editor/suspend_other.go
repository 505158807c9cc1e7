//go:build !unix

package editor

// stopProcess does nothing where there is no job control.
func stopProcess() {}
