package pinned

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
	// WritersPause is how long a file must rest to be taken for complete.
	WritersPause = 200 * time.Millisecond
	// mostPauses is how many of those a restart waits for a file that is being rewritten.
	mostPauses = 25
)

// Set is the versions of the files that a source has opened.
type Set struct {
	Warn   func(format string, args ...any)
	Forget func() // makes the source drop all that it knows of the files

	mu       sync.Mutex
	byPath   map[string]*File
	restarts int
	// What files have been caught doing, by path. A rewritten one that grows is not complete yet.
	appended, rewritten map[string]bool
}

// NewSet returns a set with no files.
func NewSet() *Set {
	return &Set{byPath: map[string]*File{}, appended: map[string]bool{}, rewritten: map[string]bool{}}
}

// Pin pins a file, unless it is pinned already. It waits for a writer until the deadline at most.
// Only a file that is text may grow by whole lines.
func (s *Set) Pin(ctx context.Context, path, name string, isText bool, deadline time.Time) (*File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.byPath[path]; f != nil {
		return f, nil
	}
	f := &File{set: s, Path: path, Name: name}
	now := time.Now()
	var err error
	f.Stamp, err = safefile.StampOf(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ChangedError{f}
	}
	if err != nil {
		return nil, err
	}
	f.Size = f.Stamp.Size
	settled := f.Stamp.Settled(now)
	if !settled || s.restarts > 0 {
		if err := s.pinByContent(ctx, f, isText, deadline); err != nil {
			return nil, err
		}
		settled = settled && f.Size == f.Stamp.Size && f.now() == f.Stamp
	}
	f.Vouched = settled
	s.byPath[path] = f
	return f, nil
}

// pinByContent hashes a file that a program may be writing. A last line with no
// end is a row like any other, unless the file grows: then it is left for later.
func (s *Set) pinByContent(ctx context.Context, f *File, isText bool, deadline time.Time) error {
	file, err := f.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	var lines int64
	if isText && !s.rewritten[f.Path] {
		lines = wholeLines(file, f.Size)
	}
	if lines > 0 && lines < f.Size && !s.appended[f.Path] {
		sleep(ctx, min(WritersPause-f.Stamp.Age(time.Now()), time.Until(deadline)))
	}
	now := f.now()
	if now.Inode != f.Stamp.Inode {
		return ChangedError{f}
	}
	if lines > 0 && lines < f.Size && (s.appended[f.Path] || f.grown(now)) {
		f.Size = lines
	}
	f.mayGrow = lines > 0 && lines == f.Size
	_, err = f.SumOf(ctx, f.Size)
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
func (s *Set) restart(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.restarts == mostRestarts || ctx.Err() != nil {
		return false
	}
	s.restarts++
	var unfinished []*File
	for path, f := range s.byPath {
		_, hashed := f.Sum()
		grown := f.grown(f.now())
		switch intact := f.isIntact(ctx); {
		case intact && grown && !s.rewritten[path]:
			s.appended[path] = true
		case intact && !grown:
		case hashed || !grown:
			s.rewritten[path] = true
			unfinished = append(unfinished, f)
		}
	}
	if !awaitRest(ctx, unfinished) {
		return false
	}
	clear(s.byPath)
	s.Forget()
	return true
}

// awaitRest reports whether some files have all come to rest in time.
func awaitRest(ctx context.Context, files []*File) bool {
	for pause := 0; pause < mostPauses && len(files) > 0; pause++ {
		before := make([]safefile.Stamp, len(files))
		for i, f := range files {
			before[i] = f.now()
		}
		sleep(ctx, WritersPause)
		var moving []*File
		for i, f := range files {
			if f.now() != before[i] {
				moving = append(moving, f)
			}
		}
		files = moving
	}
	return len(files) == 0 && ctx.Err() == nil
}
