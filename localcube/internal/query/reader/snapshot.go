package reader

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/olap"
)

// Snapshot is a version that is kept for as long as it is open. So is the snapshot
// of a database that it has read.
type Snapshot struct {
	open   *openVersion
	live   *Version // the open version, as its sources have it
	file   *File
	scope  scope.Scope // for a caller that brings none
	closed atomic.Bool
}

// Version implements [olap.Snapshot].
func (s *Snapshot) Version() *olap.Version { return s.live.version }

// Schema implements [olap.Snapshot].
func (s *Snapshot) Schema() *olap.Schema { return s.open.schema }

// Freshness implements [olap.Snapshot].
func (s *Snapshot) Freshness() olap.Freshness { return s.open.Freshness() }

// Stored returns the reader of the version, for as long as the snapshot is open.
func (s *Snapshot) Stored() *Version { return s.open.Version }

// Read implements [olap.Snapshot].
func (s *Snapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	if s.closed.Load() {
		return olap.Reply{}, fmt.Errorf("the snapshot is %w", olap.ErrClosed)
	}
	reply, err := s.live.Read(s.scope.Enter(ctx), batch)
	return reply, s.explain(err)
}

// Facts implements [olap.Snapshot].
func (s *Snapshot) Facts(ctx context.Context, request olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	if s.closed.Load() {
		return failing(fmt.Errorf("the snapshot is %w", olap.ErrClosed))
	}
	return func(yield func(*olap.Slice, error) bool) {
		for slice, err := range s.live.Facts(s.scope.Enter(ctx), request) {
			if !yield(slice, s.explain(err)) || err != nil {
				return
			}
		}
	}
}

// explain tells damage from a version whose blobs a writer has taken away.
func (s *Snapshot) explain(err error) error {
	if !errors.Is(err, olap.ErrDamaged) {
		return err
	}
	if s.file.path != "" {
		if r, openErr := blobfile.Open(s.open.target); openErr == nil {
			moved := r.Head().Checksum != s.open.reader.Head().Checksum
			if r.Close() == nil && moved {
				return fmt.Errorf("%s changed while it was read: %w", s.file.name, olap.ErrVersionGone)
			}
		}
	}
	return fmt.Errorf("read %s: %w", s.file.name, advise(err))
}

// Close implements [olap.Snapshot]. A second call does nothing.
func (s *Snapshot) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	return errors.Join(s.scope.Close(), s.file.release(s.open))
}

// Format returns the version of the file format that the snapshot was written in.
func (s *Snapshot) Format() int { return s.open.reader.Head().Format }
