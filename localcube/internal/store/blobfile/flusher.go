package blobfile

import "errors"

// syncer is what a [flusher] needs of a file.
type syncer interface {
	Sync() error
	Close() error
}

// flusher sends a new file to the disk while the rest of it is computed, so
// that little is left to wait for at the end. Its descriptor must stay open
// for as long as SQLite's does.
type flusher struct {
	file syncer
	due  chan struct{}
	done chan struct{}
	err  error // the first; a system may report a lost write only once
}

func startFlusher(file syncer) *flusher {
	f := &flusher{file: file, due: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(f.done)
		for range f.due {
			if f.err == nil {
				f.err = file.Sync()
			}
		}
	}()
	return f
}

// notify says that the file has grown. It never waits.
func (f *flusher) notify() {
	select {
	case f.due <- struct{}{}:
	default:
	}
}

// finish makes all of the file durable, and closes it.
func (f *flusher) finish() error {
	f.notify()
	close(f.due)
	<-f.done
	return errors.Join(f.err, f.file.Close())
}

// abandon closes a file that will be removed.
func (f *flusher) abandon() {
	select {
	case <-f.due:
	default:
	}
	close(f.due)
	<-f.done
	_ = f.file.Close() // its content no longer matters
}
