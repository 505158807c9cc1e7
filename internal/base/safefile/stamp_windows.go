package safefile

import (
	"io/fs"
	"unsafe"

	"golang.org/x/sys/windows"
)

// basicInfo is FILE_BASIC_INFO.
type basicInfo struct {
	created, accessed, written, changed windows.Filetime
	attributes, _                       uint32
}

// StampOf returns the stamp of a file. It drops no lock that the process has on it.
func StampOf(path string) (Stamp, error) {
	stamp, err := of(path)
	if err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return stamp, nil
}

func of(path string) (Stamp, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return Stamp{}, err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name,
		windows.FILE_READ_ATTRIBUTES, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return Stamp{}, err
	}
	defer func() { _ = windows.CloseHandle(handle) }() // nothing was written
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return Stamp{}, err
	}
	stamp := Stamp{
		Size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: info.LastWriteTime.Nanoseconds(),
		Changed:  info.LastWriteTime.Nanoseconds(), // for file systems that keep no other
		Inode:    uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
	}
	basic := new(basicInfo)
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(basic)), uint32(unsafe.Sizeof(*basic)))
	if err == nil && basic.changed != (windows.Filetime{}) {
		stamp.Changed = basic.changed.Nanoseconds()
	}
	return stamp, nil
}
