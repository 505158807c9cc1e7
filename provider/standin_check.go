package provider

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/service/save"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// checkAgainst refuses a file that is not of the server's database, or not of this
// user's view of it, as far as what is known of the server can tell.
func (s *standIn) checkAgainst(ctx context.Context, server backend) error {
	own, err := s.Status(ctx)
	if err != nil {
		return err
	}
	theirs, _ := server.Status(ctx) // its version is "" until it has answered
	versions := [2]string{own.Version, theirs.Version}
	if checked := s.checked.Load(); checked != nil && *checked == versions {
		return nil
	}
	difference, err := s.difference(ctx, server, theirs.Version)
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
func (s *standIn) difference(ctx context.Context, server backend, version string) (string, error) {
	saved, err := localcube.ProvenanceOf(s.config.OfflineFile)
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
		if roles.InForce(version) && isOtherUser(&from, s.config) { // XMLA does not tell what the role hides
			return "may have facts that this user's role hides" + howToShare, nil
		}
		return "", nil
	}
	theirs, err := native.source.Snapshot(ctx)
	if err != nil {
		return "", nil //nolint:nilerr // the server has never answered
	}
	defer theirs.Close()
	return run.AtOneVersion(ctx, &s.Evaluator, func(file olap.Snapshot) (string, error) {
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
	case underRole && isOtherUser(from, config):
		return "has only what " + cmp.Or(from.User, "another user") + " may see" + howToShare
	}
	return ""
}

const howToShare = " (users share a file by naming the same Roles as it was saved with)"

// isOtherUser reports whether a file was saved by someone whose roles may not be this connection's.
func isOtherUser(from, config *Config) bool {
	return from.User != config.User && len(config.Roles) == 0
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
	case save.RoleHidesFacts(server) && isOtherUser(from, config):
		return "has facts that this user's role hides" + howToShare
	case identity(file) == identity(server):
	case kindOfServer(from.DataSource) != noServer && hostOf(from.DataSource) != hostOf(config.DataSource):
		return "is a copy of another database, at " + hostOf(from.DataSource) + " (if that has moved, run pivot refresh --source)"
	case name != "" && !strings.EqualFold(name, server.Schema().Name):
		return fmt.Sprintf("is of the database %s, and the server has %s", name, server.Schema().Name)
	}
	return ""
}

// hostOf returns the host and port of a URL, with one name for all loopback addresses.
func hostOf(server string) string {
	address, err := url.Parse(server)
	if err != nil {
		return ""
	}
	host := strings.ToLower(address.Hostname())
	if net.ParseIP(host).IsLoopback() {
		host = "localhost"
	}
	port := "80"
	if address.Scheme == "wss" || address.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(host, cmp.Or(address.Port(), port))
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
