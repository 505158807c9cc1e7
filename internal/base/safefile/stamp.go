package safefile

import "time"

// Stamp is what the file system says of a file. It can be compared with ==.
//
// Size and Modified are not enough: cp -p, rsync and archives set the time. No
// program can set Changed, and a file that is put in another's place has its own Inode.
type Stamp struct {
	Size     int64
	Modified int64 // in Unix nanoseconds
	Changed  int64 // when its content or its attributes last did, in Unix nanoseconds
	Inode    uint64
}

// coarsestTick is that of FAT. A file that is written twice within a tick of the
// file system's clock keeps its times.
const coarsestTick = 2 * time.Second

// Age returns how long before now the file was last touched.
func (s Stamp) Age(now time.Time) time.Duration {
	last := s.Changed
	if s.Modified <= now.UnixNano() { // a later one was set by a program
		last = max(last, s.Modified)
	}
	return now.Sub(time.Unix(0, last))
}

// Settled reports whether any write after now is sure to give the file another stamp.
func (s Stamp) Settled(now time.Time) bool { return s.Age(now) > coarsestTick }
