package localcube

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/process"
	"github.com/pivotkit/pivotkit/localcube/internal/build/replica"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// Provenance says what a cube file is a copy of.
type Provenance struct {
	Connection string    // without its password
	Selection  string    // what was asked for, in the saver's own notation
	Covers     string    // which part this is, for people; "" for all
	Time       time.Time // when the origin was read; zero stands for now
}

// Copy writes all that a snapshot shows as a cube file, which records where it
// came from. If it fails or is cancelled, an earlier file at path stays as it
// was. It reports no progress. To save a part of a cube, and to refresh it, use
// a provider's connection.
func Copy(ctx context.Context, from olap.Snapshot, path string, origin Provenance, r Resources) error {
	if origin.Time.IsZero() {
		origin.Time = time.Now()
	}
	if err := replica.Write(ctx, from, path, catalog.Provenance(origin),
		replica.Options{Wait: r.Wait, Workers: r.MaxParallel, Memory: cmp.Or(r.Memory, process.DefaultMemory)}); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// ProvenanceOf returns what a cube file was copied from, or nil if it was built from rows.
func ProvenanceOf(path string) (*Provenance, error) {
	origin, err := replica.ReadProvenance(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return (*Provenance)(origin), nil
}
