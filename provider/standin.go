package provider

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/save"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// standIn is the backend of the offline file.
type standIn struct {
	evaluator
	// checked is the last pair of versions, the file's and the server's, that were found to belong together.
	checked atomic.Pointer[[2]string]
}

// offlineOrigin opens the offline file, and reads all of it: damage must show
// now, while the server can still replace the file.
func offlineOrigin(ctx context.Context, config *Config) (*origin, error) {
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
	saved, err := localcube.OriginOf(path)
	if err != nil {
		return nil, unusable(err)
	}
	file, err := localcube.Open(path, localcube.OpenOptions{})
	if err != nil {
		return nil, unusable(err)
	}
	var o *origin
	if saved == nil {
		o = localOrigin(file, config)
	} else {
		o = newOrigin(file, config) // it holds only what its roles let through
	}
	o.standIn = true
	if !config.PartialAnswers {
		o.Source = &wholeOrNothing{Source: o.Source, path: path}
	}
	return o, nil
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
	saved, err := localcube.OriginOf(w.path)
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

// checkAgainst refuses a file that is not of the server's database, or not of this
// user's view of it, as far as what is known of the server can tell.
func (s *standIn) checkAgainst(ctx context.Context, server backend) error {
	own, err := s.status(ctx)
	if err != nil {
		return err
	}
	theirs, _ := server.status(ctx) // its version is "" until it has answered
	versions := [2]string{own.Version, theirs.Version}
	if checked := s.checked.Load(); checked != nil && *checked == versions {
		return nil
	}
	difference, err := s.difference(ctx, server)
	if err != nil {
		return err
	}
	if difference != "" {
		return unusable(badSetting("%s %s", s.config.OfflineFile, difference))
	}
	s.checked.Store(&versions)
	return nil
}

// difference says how the file is unrelated to the connection, or returns "".
func (s *standIn) difference(ctx context.Context, server backend) (string, error) {
	saved, err := localcube.OriginOf(s.config.OfflineFile)
	if err != nil {
		return "", err
	}
	var from Config
	if saved != nil {
		from, _ = ParseConfig(saved.Connection) // one that cannot be read says nothing
		if difference := otherAsker(&from, s.config, save.IsUnderRole(saved)); difference != "" {
			return difference, nil
		}
	}
	own, err := s.Cubes(ctx)
	if err != nil {
		return "", err
	}
	if theirs, err := server.Cubes(ctx); err == nil && !shareMeasure(own, theirs) {
		return "has none of the server's cubes", nil
	}
	native, ok := server.(*evaluator)
	if !ok {
		return "", nil
	}
	theirs, err := native.origin.Snapshot(ctx)
	if err != nil {
		return "", nil //nolint:nilerr // the server has never answered
	}
	defer theirs.Close()
	return atOneVersion(ctx, &s.evaluator, func(file olap.Snapshot) (string, error) {
		return otherDatabase(file, theirs, &from, s.config), nil
	})
}

// otherAsker compares who saved a file, and of which catalog, with who connects.
func otherAsker(from, config *Config, underRole bool) string {
	switch {
	case from.Catalog != "" && config.Catalog != "" && !strings.EqualFold(from.Catalog, config.Catalog):
		return "is a copy of the database " + from.Catalog
	case !sameNames(from.Roles, config.Roles) && (underRole || len(config.Roles) > 0):
		return "was saved under other Roles than this connection's"
	case underRole && from.User != config.User && len(from.Roles) == 0:
		return "has only what the user " + from.User + " may see"
	}
	return ""
}

// otherDatabase compares a file with the server. Building a database again gives
// it another identity, so the same address, or for a file the same name, will do.
func otherDatabase(file, server olap.Snapshot, from, config *Config) string {
	identity := func(s olap.Snapshot) string {
		database, _, _ := strings.Cut(s.Version().Database, "/") // roles and saving add to it
		return database
	}
	name := file.Schema().Name
	switch {
	case save.RoleHidesFacts(server) && len(config.Roles) == 0 && from.User != config.User:
		return "has facts that this user's role hides"
	case identity(file) == identity(server):
	case kindOfServer(from.DataSource) != noServer && hostOf(from.DataSource) != hostOf(config.DataSource):
		return "is a copy of another database, at " + hostOf(from.DataSource)
	case name != "" && !strings.EqualFold(name, server.Schema().Name):
		return fmt.Sprintf("is of the database %s, and the server has %s", name, server.Schema().Name)
	}
	return ""
}

func hostOf(server string) string {
	address, err := url.Parse(server)
	if err != nil {
		return ""
	}
	return strings.ToLower(address.Host)
}

func sameNames(a, b []string) bool {
	within := func(names, others []string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !oneOf(name, others) })
	}
	return within(a, b) && within(b, a)
}

// shareMeasure reports whether two databases have a cube of one name with a measure of one name.
func shareMeasure(a, b []*olap.CubeInfo) bool {
	names := map[[2]string]bool{}
	for _, cube := range a {
		for _, measure := range cube.Measures {
			names[[2]string{cube.Name, measure.Name}] = true
		}
	}
	return slices.ContainsFunc(b, func(cube *olap.CubeInfo) bool {
		return slices.ContainsFunc(cube.Measures, func(measure olap.MeasureInfo) bool { return names[[2]string{cube.Name, measure.Name}] })
	})
}
