//go:build unix

package safefile

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// StampOf returns the stamp of a file. It drops no lock that the process has on it.
func StampOf(path string) (Stamp, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	for errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &stat)
	}
	if err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}, nil
}
