package input

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

const (
	// mostRestarts is how often work starts again because files have changed under it.
	mostRestarts = 3
	// writersPause is how long a file must rest to be taken for complete.
	writersPause = 200 * time.Millisecond
	// mostPauses is how many of those a restart waits for a file that is being rewritten.
	mostPauses = 25
)

// pins is the versions of the files that a source has opened.
type pins struct {
	warn   func(format string, args ...any)
	forget func() // makes the source drop all that it knows of the files

	mu       sync.Mutex
	byPath   map[string]*pin
	restarts int
	// What files have been caught doing, by path. A rewritten one that grows is not complete yet.
	appended, rewritten map[string]bool
}

func newPins() *pins {
	return &pins{byPath: map[string]*pin{}, appended: map[string]bool{}, rewritten: map[string]bool{}}
}

// Again reports whether work that has ended with err is to start again, and
// readies the source for that. It is so for [ErrRetyped], and a few times for a
// file that changed while it was read. Nothing else may be using the source.
func Again(ctx context.Context, err error) bool {
	if changed, ok := errors.AsType[changedError](err); ok {
		return changed.set.restart(ctx)
	}
	return errors.Is(err, ErrRetyped)
}

// take pins a file, unless it is pinned already. It waits for a writer until the deadline at most.
func (s *pins) take(ctx context.Context, path, name string, deadline time.Time) (*pin, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.byPath[path]; p != nil {
		return p, nil
	}
	p := &pin{set: s, path: path, name: name}
	now := time.Now()
	var err error
	if p.stamp, err = safefile.StampOf(path); errors.Is(err, fs.ErrNotExist) {
		return nil, changedError{p}
	} else if err != nil {
		return nil, err
	}
	p.size = p.stamp.Size
	settled := p.stamp.Settled(now)
	if !settled || s.restarts > 0 {
		if err := s.pinByContent(ctx, p, deadline); err != nil {
			return nil, err
		}
		settled = settled && p.size == p.stamp.Size && p.now() == p.stamp
	}
	p.vouched = settled
	s.byPath[path] = p
	return p, nil
}

// pinByContent hashes a file that a program may be writing. A last line with no
// end is a row like any other, unless the file grows: then it is left for later.
func (s *pins) pinByContent(ctx context.Context, p *pin, deadline time.Time) error {
	file, err := p.open()
	if err != nil {
		return err
	}
	defer file.Close()
	var lines int64
	if isText(p.name) && !s.rewritten[p.path] {
		lines = wholeLines(file, p.size)
	}
	if lines > 0 && lines < p.size && !s.appended[p.path] {
		sleep(ctx, min(writersPause-p.stamp.Age(time.Now()), time.Until(deadline)))
	}
	now := p.now()
	if now.Inode != p.stamp.Inode {
		return changedError{p}
	}
	if lines > 0 && lines < p.size && (s.appended[p.path] || p.grown(now)) {
		p.size = lines
	}
	p.mayGrow = lines > 0 && lines == p.size
	_, err = p.sumOf(ctx, p.size)
	return err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// restart lets go of all versions, and waits a little for the files that are
// being rewritten. It reports false if they do not end, or that has been tried often enough.
func (s *pins) restart(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.restarts == mostRestarts || ctx.Err() != nil {
		return false
	}
	s.restarts++
	var unfinished []*pin
	for path, p := range s.byPath {
		_, hashed := p.sum()
		grown := p.grown(p.now())
		switch intact := p.isIntact(ctx); {
		case intact && grown && !s.rewritten[path]:
			s.appended[path] = true
		case intact && !grown:
		case hashed || !grown:
			s.rewritten[path] = true
			unfinished = append(unfinished, p)
		}
	}
	if !awaitRest(ctx, unfinished) {
		return false
	}
	clear(s.byPath)
	s.forget()
	return true
}

// awaitRest reports whether some files have all come to rest in time.
func awaitRest(ctx context.Context, files []*pin) bool {
	for pause := 0; pause < mostPauses && len(files) > 0; pause++ {
		before := make([]safefile.Stamp, len(files))
		for i, p := range files {
			before[i] = p.now()
		}
		sleep(ctx, writersPause)
		var moving []*pin
		for i, p := range files {
			if p.now() != before[i] {
				moving = append(moving, p)
			}
		}
		files = moving
	}
	return len(files) == 0 && ctx.Err() == nil
}
