package provider

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/service/save"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// SaveOptions says what to save. The zero value is the whole database. Objects
// are named in MDX, or plainly as in "Geo.City".
type SaveOptions struct {
	Cube       string   // may be "" where the database or the connection has only one
	Measures   []string // stored or calculated; none for all
	Dimensions []string // dimensions or hierarchies; none for all
	Depth      []string // levels at which their hierarchies end
	Where      []string // sets in MDX; a fact must lie within every one
	// Resources bound the writing of the file. Their Progress counts the facts read from the origin.
	Resources localcube.Resources
}

// SaveReport says what a saved file holds.
type SaveReport struct {
	Covers   string   // which part of the origin; "" for all
	Facts    int64    // in the file
	Moved    int64    // the facts that were read from the origin
	Bytes    int64    // the file's size
	Changes  []string // what a refresh found changed, for people
	Warnings []string // what could not come along
}

// Comparison says how a saved file stands to its origin.
type Comparison struct {
	Current     bool     // nothing that the file holds has changed at the origin
	Totals      int      // how many were compared
	Differences []string // one for each total that differs
}

// Save copies all or part of the database, at one version, into a cube file. If
// it fails, an earlier file at path stays as it was. What the connection has
// created with CREATE plays no part.
func (c *Conn) Save(ctx context.Context, path string, options SaveOptions) (*SaveReport, error) {
	choices := func(names []string) (all []save.Choice) {
		for _, name := range names {
			all = append(all, save.Choice{Name: name})
		}
		return all
	}
	selection := save.Selection{
		Cube: cmp.Or(options.Cube, c.db.config.Cube), Where: options.Where,
		Measures: choices(options.Measures), Dimensions: choices(options.Dimensions), Levels: choices(options.Depth),
	}
	return call(ctx, c, func(ctx context.Context, b backend) (*SaveReport, error) {
		return c.save(ctx, b, path, selection, options.Resources)
	})
}

func (c *Conn) save(
	ctx context.Context, b run.Backend, path string, selection save.Selection, resources localcube.Resources,
) (*SaveReport, error) {
	report, err := withJob(ctx, c, b, path, resources, func(job saver) (*save.Report, error) { return job.Save(ctx, selection) })
	return (*SaveReport)(report), err
}

// RefreshSaved brings a saved file up to date from this connection, which is
// usually one to its [SavedOrigin]. Of the facts, it moves only the partitions
// that changed. Others may go on reading the file meanwhile.
func (c *Conn) RefreshSaved(ctx context.Context, path string, resources localcube.Resources) (*SaveReport, error) {
	report, err := call(ctx, c, func(ctx context.Context, b backend) (*save.Report, error) {
		return withJob(ctx, c, b, path, resources, func(job saver) (*save.Report, error) { return job.Refresh(ctx) })
	})
	return (*SaveReport)(report), err
}

// VerifySaved compares the totals of a saved file with this connection's.
func (c *Conn) VerifySaved(ctx context.Context, path string) (*Comparison, error) {
	comparison, err := call(ctx, c, func(ctx context.Context, b backend) (*save.Comparison, error) {
		return withJob(ctx, c, b, path, localcube.Resources{}, func(job saver) (*save.Comparison, error) { return job.Verify(ctx) })
	})
	return (*Comparison)(comparison), err
}

// SavedOrigin returns the settings that reach what a file was saved from, but
// for the password, which no file holds. It contacts nothing.
func SavedOrigin(path string) (Config, error) {
	saved, err := localcube.ProvenanceOf(path)
	if err != nil {
		return Config{}, err
	}
	if saved == nil {
		return Config{}, badSetting("%s was built from rows, and not saved from a cube", path)
	}
	config, err := ParseConfig(saved.Connection)
	return config.address(), err
}

// address returns the settings that say which database it is, and who asks.
// A file is trusted with no others.
func (c Config) address() Config {
	return Config{
		DataSource: c.DataSource, Catalog: c.Catalog, User: c.User, Roles: c.Roles, CustomData: c.CustomData,
		CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile,
	}
}

// recordedOrigin returns a connection string that works from any folder, or "" if none does.
func (db *database) recordedOrigin() (_ string, err error) {
	config := db.config.address()
	if config.DataSource == "" {
		return "", nil
	}
	for _, path := range []*string{&config.DataSource, &config.CAFile, &config.CertFile, &config.KeyFile} {
		if *path != "" && !strings.Contains(*path, "://") && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return config.String(), err
}

// saver works on a saved file, from one kind of origin.
type saver interface {
	Save(context.Context, save.Selection) (*save.Report, error)
	Refresh(context.Context) (*save.Report, error)
	Verify(context.Context) (*save.Comparison, error)
}

// withJob runs some work on a saved file at one version of the connection's database.
func withJob[T any](
	ctx context.Context, c *Conn, b run.Backend, path string, resources localcube.Resources, work func(saver) (*T, error),
) (*T, error) {
	db := c.db
	if err := db.door.Require(run.WritesFiles); err != nil {
		return nil, err
	}
	switch {
	case b != c.primary:
		return nil, fmt.Errorf("%w: a saved file is made from the server itself", olap.ErrOffline)
	case path == "":
		return nil, badSetting("name the cube file to write")
	case safefile.IsAmong(path, db.path, db.config.DataSource):
		return nil, badSetting("%s is the origin itself: name another file", path)
	}
	job := &save.Job{Path: path, Options: db.config.engineOptions(), Resources: resources}
	var err error
	if job.Connection, err = db.recordedOrigin(); err != nil {
		return nil, err
	}
	if db.xmla != nil {
		underRole, err := mayHideFacts(ctx, db.xmla, &db.config)
		if err != nil {
			return nil, err
		}
		return work(&save.ForeignJob{Server: db.xmla, Connection: job.Connection, UnderRole: underRole, Path: path, Resources: resources})
	}
	if db.path != "" {
		job.OriginSaved, _ = localcube.ProvenanceOf(db.path) // reading the file reports any fault in it
	}
	reader := &run.Evaluator{Source: db.main.Source, Isolated: db.config.Isolated}
	if !db.config.Isolated { // read the latest version, and keep whole levels out of the cache
		if server := db.main.client; server != nil {
			if err := server.Refresh(ctx); err != nil {
				return nil, err
			}
		}
		reader.Source = db.main.raw
	}
	return run.AtOneVersion(ctx, reader, func(snapshot olap.Snapshot) (*T, error) {
		job.Origin = snapshot
		return work(job)
	})
}

// mayHideFacts reports whether an XMLA server applies a role to a user. Only our own says so.
func mayHideFacts(ctx context.Context, server *client.Client, config *Config) (bool, error) {
	if err := server.Connect(ctx); err != nil {
		return false, err
	}
	if server.Maker() != client.Pivotkit {
		return config.User != "" || config.Token != "" || len(config.Roles) > 0, nil
	}
	status, err := server.Status(ctx)
	return roles.InForce(status.Version), err
}

func (c *Conn) createGlobalCube(ctx context.Context, b run.Backend, tree *syntax.CreateGlobalCube) (warnings []string, err error) {
	selection, err := save.FromStatement(tree)
	if err != nil {
		return nil, err
	}
	report, err := c.save(ctx, b, tree.Storage, selection, localcube.Resources{})
	if err != nil {
		return nil, err
	}
	return report.Warnings, nil
}
