package blobfile

import (
	"errors"
	"testing"
	"testing/synctest"
)

// slowDisk ends each Sync with the next of its outcomes.
type slowDisk struct {
	outcomes        chan error
	written, synced int
	closed          bool
}

func (d *slowDisk) Sync() error {
	written := d.written
	err := <-d.outcomes
	d.synced = written
	return err
}

func (d *slowDisk) Close() error {
	d.closed = true
	return nil
}

// busyFlusher returns a flusher that is in a Sync, with more written since.
func busyFlusher() (*flusher, *slowDisk) {
	d := &slowDisk{outcomes: make(chan error)}
	b := startFlusher(d)
	for range 3 {
		d.written++
		b.notify()
		synctest.Wait()
	}
	return b, d
}

func TestFlusherFinishesWithAllOnDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, d := busyFlusher()
		close(d.outcomes)
		synctest.Wait()
		d.written++
		if err := b.finish(); err != nil || d.synced != d.written || !d.closed {
			t.Errorf("finish gave %v, and left %+v", err, d)
		}
	})
}

func TestFlusherKeepsAFailureThatIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, d := busyFlusher()
		lost := errors.New("no space left")
		d.outcomes <- lost
		close(d.outcomes)
		if err := b.finish(); !errors.Is(err, lost) || !d.closed {
			t.Errorf("finish gave %v, and left %+v", err, d)
		}
	})
}

func TestAbandonedFlusherStartsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, d := busyFlusher()
		go b.abandon()
		synctest.Wait()
		close(d.outcomes)
		synctest.Wait()
		if d.synced != 1 || !d.closed {
			t.Errorf("abandon left %+v", d)
		}
	})
}
