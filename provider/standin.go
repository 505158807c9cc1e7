package provider

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/save"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// standIn is the backend of the offline file.
type standIn struct {
	*evaluator
	// checked is the last pair of versions, the file's and the server's, that were found to belong together.
	checked atomic.Pointer[[2]string]
}

// offlineSource opens the offline file, and reads all of it: damage must show
// now, while the server can still replace the file.
func (db *database) offlineSource(ctx context.Context) (*connectedSource, error) {
	config := &db.config
	path := config.OfflineFile
	if !exists(path) {
		return nil, fmt.Errorf("the Offline File %s: %w; make it with pivot save, or connect without it", path, fs.ErrNotExist)
	}
	damage, err := localcube.Verify(ctx, path)
	if err != nil {
		return nil, unusable(err)
	}
	if len(damage) > 0 {
		return nil, unusable(&Error{Kind: olap.ErrDamaged, Message: fmt.Sprintf("%s: %s: %s", path, damage[0].Object, damage[0].Cause)})
	}
	saved, err := localcube.ProvenanceOf(path)
	if err != nil {
		return nil, unusable(err)
	}
	file, err := localcube.Open(path, localcube.OpenOptions{})
	if err != nil {
		return nil, unusable(err)
	}
	var source *connectedSource
	if saved == nil {
		source = localSource(file, config)
	} else {
		source = newConnectedSource(file, config) // it holds only what its roles let through
	}
	if config.PartialAnswers {
		return source, nil
	}
	if save.LacksOf(saved).Untold {
		db.warn(fmt.Sprintf("the Offline File %s will answer no cell: %s", path, engine.Untold))
	}
	source.Source = &wholeOrNothing{Source: source.Source, path: path}
	return source, nil
}

func unusable(err error) error {
	return fmt.Errorf("the Offline File cannot be used: %w; save it again, or connect without it", err)
}

// wholeOrNothing is a cube file whose snapshots answer only what they can for its whole origin.
type wholeOrNothing struct {
	olap.Source
	path  string
	known atomic.Pointer[lacking]
}

type lacking struct {
	freshness olap.Freshness // tells one saving from another
	lacks     engine.Lacks
}

func (w *wholeOrNothing) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	snapshot, err := w.Source.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	freshness := snapshot.Freshness()
	if known := w.known.Load(); known != nil && known.freshness == freshness {
		return engine.StandIn(snapshot, known.lacks), nil
	}
	saved, err := localcube.ProvenanceOf(w.path)
	if err != nil {
		return nil, errors.Join(err, snapshot.Close())
	}
	if (saved == nil && freshness.Covers != "") || (saved != nil && saved.Covers != freshness.Covers) { // another file has taken its place
		return nil, errors.Join(olap.ErrVersionGone, snapshot.Close())
	}
	lacks := save.LacksOf(saved)
	w.known.Store(&lacking{freshness, lacks})
	return engine.StandIn(snapshot, lacks), nil
}
