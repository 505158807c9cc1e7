package blobfile

import "errors"

// syncer is what a [writeback] needs of a file.
type syncer interface {
	Sync() error
	Close() error
}

// writeback sends a new file to the disk while the rest of it is computed, so
// that little is left to wait for at the end. Its descriptor must stay open
// for as long as SQLite's does.
type writeback struct {
	file syncer
	due  chan struct{}
	done chan struct{}
	err  error // the first; a system may report a lost write only once
}

func startWriteback(file syncer) *writeback {
	b := &writeback{file: file, due: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(b.done)
		for range b.due {
			if b.err == nil {
				b.err = file.Sync()
			}
		}
	}()
	return b
}

// nudge says that the file has grown. It never waits.
func (b *writeback) nudge() {
	select {
	case b.due <- struct{}{}:
	default:
	}
}

// finish makes all of the file durable, and closes it.
func (b *writeback) finish() error {
	b.nudge()
	close(b.due)
	<-b.done
	return errors.Join(b.err, b.file.Close())
}

// abandon closes a file that will be removed.
func (b *writeback) abandon() {
	select {
	case <-b.due:
	default:
	}
	close(b.due)
	<-b.done
	_ = b.file.Close() // its content no longer matters
}
