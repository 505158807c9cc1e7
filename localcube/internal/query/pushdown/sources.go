package pushdown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// Sources is the [reader.Sources] of one open file.
type Sources struct {
	// Location replaces the source that the file names, unless it is "".
	Location string

	mu     sync.Mutex
	pools  map[[2]string]*mapping.Sources // by location and folder
	latest *recipe
	closed bool

	early  atomic.Int64              // see [mostEarly]
	missed atomic.Pointer[time.Time] // when a statement last found its version gone
}

// recipe is what one version of the file says of its sources.
type recipe struct {
	blobs blobfile.Blobs
	model *resolve.Database
	pool  *mapping.Sources

	mu      sync.Mutex
	sources map[*input.Source]*input.Source // for each of the pool's, one that knows this version's tables
	keys    map[string]*rowset.Dictionary
}

func (s *Sources) recipeOf(v *reader.Version) (*recipe, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fmt.Errorf("the cube file is %w", olap.ErrClosed)
	}
	if s.latest != nil && s.latest.blobs == v.Blobs() {
		return s.latest, nil
	}
	def, err := catalog.ReadJSON[definition.Definition](v.Blobs(), v.Catalog().Recipe)
	if err != nil {
		return nil, err
	}
	db, err := resolve.Resolve(def)
	if err != nil || len(db.Groups) != len(v.Catalog().Groups) {
		return nil, blobfile.Damaged("its definition does not fit its catalog")
	}
	key := [2]string{def.Source, def.Dir}
	if s.Location != "" {
		key = [2]string{s.Location, ""}
	}
	if s.pools == nil {
		s.pools = map[[2]string]*mapping.Sources{}
	}
	s.pools[key] = cmp.Or(s.pools[key], &mapping.Sources{Location: key[0], Config: input.Config{Dir: key[1]}, Live: true})
	s.latest = &recipe{
		blobs: v.Blobs(), model: db, pool: s.pools[key],
		sources: map[*input.Source]*input.Source{}, keys: map[string]*rowset.Dictionary{},
	}
	return s.latest, nil
}

// spec returns the settings of a partition.
func (r *recipe) spec(group olap.GroupID, name string) *resolve.Partition {
	g := &r.model.Groups[group]
	if i := slices.IndexFunc(g.Partitions, func(p resolve.Partition) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		return &g.Partitions[i]
	}
	return &g.Default
}

func (r *recipe) source(ctx context.Context, t *resolve.Table) (*input.Source, error) {
	shared, err := r.pool.Of(ctx, t)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sources[shared] == nil {
		r.sources[shared] = shared.Anew()
	}
	return r.sources[shared], nil
}

func (r *recipe) dictionary(ctx context.Context, name string, stored catalog.Keys, width int) (*rowset.Dictionary, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.keys[name] == nil {
		rows, err := stored.Read(ctx, r.blobs, width)
		if err != nil {
			return nil, err
		}
		known, err := rowset.DictionaryOf(ctx, rows)
		if err != nil {
			return nil, err
		}
		r.keys[name] = known
	}
	return r.keys[name], nil
}

// Remote implements [reader.Sources].
func (s *Sources) Remote(v *reader.Version, group olap.GroupID, stored *catalog.Partition) (scan.Remote, error) {
	r, err := s.recipeOf(v)
	if err != nil {
		return nil, err
	}
	return &remote{sources: s, recipe: r, version: v, group: group, stored: stored}, nil
}

// Close implements [reader.Sources].
func (s *Sources) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pool := range s.pools {
		err = errors.Join(err, pool.Close())
	}
	s.closed = true
	return err
}
